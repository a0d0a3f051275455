"""Drivers run in the child. They call an answer and report what happened; they judge nothing."""
