"""The keeper: the weekly clean-up that corrects, merges, archives and promotes facts.

`run` drives it. `evidence` checks each fact against the project. Decisions then come from a model (`task`) and from
fixed rules (`rule_based`, `promotion`), and `apply` turns them into one change and into proposals.
"""
