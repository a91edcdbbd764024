- id: sla-check
  name: sla check
  description: Apply the path and text guards of sla's facts to the changes.
  entry: sla check
  language: python
  pass_filenames: false
  # Also for a commit that only deletes files.
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
