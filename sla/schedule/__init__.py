"""The one job per user that starts the clean-up."""
