"""`sla improve`: from weeks of conversations and the whole setup to a few proposals.

`planning` freezes what a run will read into a snapshot, and `conducting` takes it through the workers, `reconciling`
and `weighing`.
"""
