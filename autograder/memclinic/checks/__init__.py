"""The exercises, their checks and the judge that applies them."""
