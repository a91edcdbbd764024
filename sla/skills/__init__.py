"""Validating, finding, adding and archiving skills, and counting their uses."""
