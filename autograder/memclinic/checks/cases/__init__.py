"""Cases: whole projects with some bugs from a bank, and names and constants of their own."""
