"""Reads transcripts."""
