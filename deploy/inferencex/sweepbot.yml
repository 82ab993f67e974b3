# Settings for InferenceX. Copy this file to .github/sweepbot.yml on its default
# branch. What is left out keeps its default, which already fits.
scripts:
  # These have workflows of their own, and no config key runs them.
  ignore: [benchmarks/single_node/speedbench, golden_al_distribution]
check:
  # Create this label to use it. It starts none of the repository's own sweeps.
  waive-label: changelog-waived
