#!/usr/bin/env bash
set -euo pipefail

source "$(dirname "$0")/../../benchmark_lib.sh"

python3 -m sglang.launch_server --model-path "$MODEL" --port "$PORT" --tp-size "$TP" --ep-size "$EP_SIZE" \
    --context-length "$MAX_MODEL_LEN" --mem-fraction-static 0.85 &

wait_for_server
measure --input-tokens "$ISL" --output-tokens "$OSL"
