"""The cell magics and what they display."""
