#!/usr/bin/env bash
set -euo pipefail

source "$(dirname "$0")/../../benchmark_lib.sh"

offload=()
if [[ "$KV_OFFLOADING" == dram ]]; then
    offload=(--kv-offloading-backend "$KV_OFFLOAD_BACKEND" --kv-offloading-size "$TOTAL_CPU_DRAM_GB")
fi

vllm serve "$MODEL" --port "$PORT" --tensor-parallel-size "$TP" --enable-prefix-caching "${offload[@]}" &

wait_for_server
measure --replay coding-sessions --seconds "$DURATION"
