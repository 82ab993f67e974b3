#!/usr/bin/env bash
set -euo pipefail

source "$(dirname "$0")/../../benchmark_lib.sh"

export VLLM_ATTENTION_BACKEND=FLASH_ATTN

vllm serve "$MODEL" --port "$PORT" --tensor-parallel-size "$TP" \
    --max-model-len "$MAX_MODEL_LEN" --gpu-memory-utilization 0.9 &

wait_for_server
measure --input-tokens "$ISL" --output-tokens "$OSL"
