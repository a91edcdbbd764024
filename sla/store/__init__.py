"""Facts, personas and the context made from them. `changes`, `curation` and `undo` write; the hook uses the rest."""
