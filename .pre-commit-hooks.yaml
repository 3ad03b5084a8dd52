- id: rescuelint
  name: rescuelint
  description: Flag what a change silently broke or weakened.
  entry: rescuelint check --pre-commit
  language: python
  pass_filenames: false
  always_run: true # or a commit that only deletes files would skip the hook
  verbose: true # or the warnings of a commit that passes would be hidden
  stages: [pre-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
