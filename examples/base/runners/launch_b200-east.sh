#!/usr/bin/env bash
set -euo pipefail

script="benchmarks/single_node/${SCENARIO_SUBDIR}${MODEL_PREFIX}_${PRECISION}_b200.sh"

srun --partition=b200-east --gpus="$TP" --export=ALL \
    --container-image="$IMAGE" --container-mounts="$PWD:/workspace" --container-workdir=/workspace \
    bash "$script"
