#!/usr/bin/env bash
# A small harness: it submits each test as a Slurm job on two nodes, and writes JUnit and the performance CSV.
# Its measurements are made up.
set -euo pipefail
case $INSTALL_MODE in
  source) [[ -e $REPO_DIR/library.o ]] ;;
  wheel) [[ -s $TRTLLM_WHEEL_PATH ]] ;;
esac
tests=$(sed 's/.*\[\(.*\)\]/\1/' "$TEST_LIST" | grep -v _forgotten || true)
csv=$OUTPUT_PATH/perf_script_test_results.csv
[[ -e $csv ]] || echo test_name,perf_metric,metric_type >"$csv"

declare -A jobs
for test in $tests; do
  nodes=2
  if [[ $test == *_too-large ]]; then nodes=9; fi
  mkdir -p "$OUTPUT_PATH/slurm_logs/$test"
  jobs[$test]=$(sbatch --parsable --job-name="$test" --partition="$SLURM_PARTITION" --nodes=$nodes --chdir="$OUTPUT_PATH/slurm_logs/$test" job.sh "$test")
  echo "Submitted $test as job ${jobs[$test]}."
done

status=0 cases=''
for test in $tests; do
  while [[ -n $(squeue --noheader --jobs="${jobs[$test]}") ]]; do sleep 0.3; done
  cases+="<testcase classname=\"test_disagg.TestDisaggBenchmark\" name=\"test_benchmark[$test]\">"
  if latency=$(cat "$OUTPUT_PATH/slurm_logs/$test/latency" 2>/dev/null); then
    for concurrency in 8 16 32 64; do
      echo "test_benchmark[$test]_con:$concurrency,$((latency + latency * concurrency / 8)),SERVER_MEDIAN_TTFT"
      echo "test_benchmark[$test]_con:$concurrency,$((10 * latency + latency * concurrency)),SERVER_MEDIAN_E2EL"
    done >>"$csv"
    echo "PASSED $test"
  else
    cases+='<failure message="its Slurm job left no measurement (simulated)"/>'
    status=1
    echo "FAILED $test"
  fi
  cases+='</testcase>'
done
echo "<testsuites><testsuite name=\"harness\">$cases</testsuite></testsuites>" >"$JUNIT_XML"
exit $status
