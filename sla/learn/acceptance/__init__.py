"""Carries out what the user decides about a proposal."""
