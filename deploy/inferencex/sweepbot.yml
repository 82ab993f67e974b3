# Settings for InferenceX. Copy this file to .github/sweepbot.yml on its default
# branch. What is left out keeps its default, which already fits.
check:
  # Create this label to use it. It starts none of the repository's own sweeps.
  waive-label: changelog-waived
