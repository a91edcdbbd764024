"""Learns what the model in the conversation missed, by having a second model read every human turn."""
