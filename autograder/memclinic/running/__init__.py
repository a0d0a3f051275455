"""Running risky code in child processes, and explaining how it ended."""
