"""What every feature builds on: the workspace, projects, settings, transactions, text and git helpers, and logs."""
