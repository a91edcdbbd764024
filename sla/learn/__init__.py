"""Every way that a lesson comes in, and the policy that decides whether it applies at once or becomes a proposal."""
