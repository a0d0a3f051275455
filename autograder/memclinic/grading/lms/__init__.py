"""One module a system, for the names in its downloads and the files that it takes back."""
