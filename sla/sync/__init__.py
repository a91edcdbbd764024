"""Keeps one profile's memory the same on several machines, through a git remote that sees only ciphertext.

`session` runs a sync. It fetches into the `mirror`, decrypts and verifies the latest commit (`vault`), and has
`exchange` merge it with the local files, scope by scope (`planning`, `merging`, `apply`). Then it pushes what the
remote lacks. An "item" is one fact, persona or skill, and a "rival" is a second version kept after a conflict.
"""
