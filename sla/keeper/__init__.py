"""The weekly clean-up of the memory."""
