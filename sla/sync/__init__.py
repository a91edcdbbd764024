"""Keeps one profile's memory equal on several machines, through a git remote that sees only ciphertext."""
