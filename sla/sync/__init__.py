"""Encrypted sync of a profile through any git remote."""
