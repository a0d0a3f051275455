"""Scales, copies and crops readings."""
