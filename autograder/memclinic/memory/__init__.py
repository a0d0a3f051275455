"""Tools for looking at memory. Nothing here knows of the course."""
