#!/usr/bin/env bash
set -euo pipefail

script="benchmarks/single_node/${SCENARIO_SUBDIR}${MODEL_PREFIX}_${PRECISION}_mi355x.sh"

srun --partition=mi355x-west --gpus="$TP" --export=ALL \
    --container-image="$IMAGE" --container-mounts="$PWD:/workspace" --container-workdir=/workspace \
    bash "$script"
