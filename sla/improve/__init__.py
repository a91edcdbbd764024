"""`sla improve`: studies weeks of conversations and the user's setup, and proposes a few changes.

`planning` freezes the prompts of a run into a snapshot. `pipeline` then takes the run through three model tasks: the
workers report findings (`reports`), one pass matches those with the ledger (`reconcile`), and another turns the best
into proposals (`prioritize`).
"""
