"""Trains a steering model on recorded drives. README.md says how to use it."""
