"""Notices a Python answer that interferes with its check, or uses what is withheld from it.

All of it runs in the answer's own process, so it stops plain cheating and is no proof.
docs/sandbox.md lists what it misses.
"""
