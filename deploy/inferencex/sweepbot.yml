# Settings for InferenceX. Copy this file to .github/sweepbot.yml on its default
# branch. What is left out keeps its default, which already fits.
check:
  # Every new entry there orders a sweep on merge, and none may name a removed
  # key. Demanding one for a pure removal would spend GPUs on an unchanged key.
  removals: warning
  # Create this label to use it. It starts none of the repository's own sweeps.
  waive-label: changelog-waived
