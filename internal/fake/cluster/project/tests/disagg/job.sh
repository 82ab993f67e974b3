#!/usr/bin/env bash
# One test's Slurm job, for the test $1. Like the public harness's, it logs its environment and ends by cancelling itself.
set -e
env >environment.txt
srun --ntasks-per-node=1 bash -c 'echo "serving on $SLURMD_NODENAME"'
echo "$GPU_TYPE $1" >>"$STORAGE/started"
case $1 in
  *_held)
    for _ in {1..3000}; do
      [[ -e $STORAGE/hold-test ]] || break
      sleep 0.1
    done
    ;;
  *_wren_*) [[ -e $OUTPUT_PATH/warm ]] || { touch "$OUTPUT_PATH/warm"; exit 1; } ;;
  *_failing) exit 1 ;;
esac
cat "$STORAGE/latency" >latency 2>/dev/null || echo 200 >latency
scancel "$SLURM_JOB_ID"
