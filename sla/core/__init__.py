"""Paths, settings, redaction, the lock, transactions and logs.

The hook imports much of this package on every prompt. Those modules use `os.path` and plain classes, and import `re`
or `json` only on the branch that needs them: `pathlib`, `typing` and `dataclasses` would double its start-up time.
"""
