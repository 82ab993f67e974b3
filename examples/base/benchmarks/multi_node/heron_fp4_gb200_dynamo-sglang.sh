#!/usr/bin/env bash
set -euo pipefail

source "$(dirname "$0")/../benchmark_lib.sh"

start_workers() {
    local role=$1 count=$2 tp=$3
    srun --ntasks="$count" --gpus-per-task="$tp" --container-image="$IMAGE" \
        python3 -m dynamo.sglang --model-path "$MODEL" --tp-size "$tp" \
        --disaggregation-mode "$role" --disaggregation-transfer-backend "$KV_P2P_TRANSFER" &
}

start_workers prefill "$PREFILL_NUM_WORKERS" "$PREFILL_TP"
start_workers decode "$DECODE_NUM_WORKERS" "$DECODE_TP"
python3 -m dynamo.frontend --http-port "$PORT" &

wait_for_server
measure --input-tokens "$ISL" --output-tokens "$OSL"
