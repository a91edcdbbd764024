"""Compares what the adapters declare with the disk. `init`, `--dry-run`, `uninstall` and `doctor` share one plan."""
