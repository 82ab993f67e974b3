#!/usr/bin/env bash
# Shared by every benchmark. The load generator, loadgen, is invented.

PORT=8000

wait_for_server() {
    curl --silent --fail --retry 120 --retry-delay 10 --retry-all-errors "http://localhost:$PORT/health"
}

# Writes one result row for each concurrency of the job.
measure() {
    local conc
    for conc in $CONC_LIST; do
        loadgen --url "http://localhost:$PORT" --job "$JOB" --concurrency "$conc" --warmup-requests 16 "$@" \
            --output "agg_${RESULT_FILENAME}_conc${conc}.json"
    done
}
