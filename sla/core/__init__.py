"""Projects, settings, redaction, the lock, transactions and logs."""
