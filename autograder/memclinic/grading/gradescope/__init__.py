"""A Gradescope autograder for one lesson: making its archive, and what runs in its container."""
