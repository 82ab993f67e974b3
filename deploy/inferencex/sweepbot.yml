# Settings for InferenceX. Copy this file to .github/sweepbot.yml on its default
# branch. What is left out keeps its default, which already fits.
check:
  # Where the processor lacks the field retired, an entry for a pure removal
  # spends GPUs on an unchanged key. Delete this line to demand retired entries.
  removals: warning
  # Create this label to use it. It starts none of the repository's own sweeps.
  waive-label: changelog-waived
