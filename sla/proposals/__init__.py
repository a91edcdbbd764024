"""Changes that wait for the user's decision: filing them, showing them and carrying out the decision."""
