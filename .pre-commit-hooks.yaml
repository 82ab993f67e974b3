# pre-commit builds the hook from its own clone of this repository.
- id: perf-changelog
  name: perf-changelog
  description: Check that new changelog entries cover the benchmarks that this branch changes.
  language: golang
  entry: bot check
  # The whole branch is compared with its merge base, whichever files are staged.
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
