"""Sharing facts and skills with a team, through the repository."""
