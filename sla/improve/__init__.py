"""`sla improve`: an audit of the whole setup, from weeks of conversations."""
