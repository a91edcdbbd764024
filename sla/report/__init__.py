"""Answers "is it working?" from the event log."""
