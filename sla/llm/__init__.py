"""The one way to ask a model: through the user's own agent, or a command that they name."""
