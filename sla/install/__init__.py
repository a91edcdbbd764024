"""Installs sla into agents' config files and into checkouts, and removes it again.

The adapters declare what should be there, and `plan` compares that with the disk. `sla init`, `--dry-run`,
`sla uninstall` and `sla doctor` all use that one plan. `record` remembers each edit, so that it can be undone.
"""
