"""The client of a runner, and the forms in which the two speak."""
