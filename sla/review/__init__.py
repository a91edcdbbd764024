"""The background review: a second model reads each turn that a person typed, and saves the lessons that were missed.

`runs` decides which batches of turns to review, and `task` reviews one of them.
"""
