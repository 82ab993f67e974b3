#!/usr/bin/env bash
set -euo pipefail

script="benchmarks/multi_node/${MODEL_PREFIX}_${PRECISION}_gb200_${FRAMEWORK}.sh"
gpus=$((PREFILL_NUM_WORKERS * PREFILL_TP + DECODE_NUM_WORKERS * DECODE_TP))

salloc --partition=gb200-rack --gpus="$gpus" bash "$script"
