#!/usr/bin/env bash
set -euo pipefail

source "$(dirname "$0")/../../benchmark_lib.sh"

python3 -m sglang.launch_server --model-path "$MODEL" --port "$PORT" --tp-size "$TP" \
    --context-length "$MAX_MODEL_LEN" --chunked-prefill-size 16384 &

wait_for_server
measure --input-tokens "$ISL" --output-tokens "$OSL"
