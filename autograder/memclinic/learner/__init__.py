"""A learner's folder: its copy of the course, progress, reset and updates."""
