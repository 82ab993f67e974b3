# Runs exactly the jobs that sweepbot sends. Copy it to .github/workflows/.
#
# A runner named POOL_NN runs runners/launch_POOL.sh with the variables under
# `env`. The launcher leaves one JSON row per file in the workspace:
#   agg_$RESULT_FILENAME*.json    benchmark rows, unless EVAL_ONLY is true
#   eval_$RESULT_FILENAME*.json   eval rows, if RUN_EVAL is true
#
# A job's fields come from a pull request. Pass them through `env` only: an
# expression inside `run` would let their text run as shell code.
name: Benchmarks
run-name: Benchmarks - ${{ inputs.test-name || 'started by hand' }}

on:
  workflow_dispatch:
    inputs:
      jobs:
        description: JSON array of jobs, as `bot matrix` prints it
        type: string
        required: true
      ref:
        description: Commit to benchmark (by default, the branch's)
        type: string
      test-name:
        description: Name of this run
        type: string
      fail-fast:
        description: Cancel the other jobs when one fails
        type: boolean
        default: false

permissions: {}

jobs:
  benchmark:
    name: >-
      ${{ matrix.job.exp-name }} ${{ matrix.job.runner }} ${{ matrix.job.framework }} ${{ matrix.job.precision }}
      ${{ matrix.job.prefill && format('{0}P (TP{1}) x {2}D (TP{3})', matrix.job.prefill.num-worker, matrix.job.prefill.tp, matrix.job.decode.num-worker, matrix.job.decode.tp) || format('tp={0} ep={1} dpa={2}', matrix.job.tp, matrix.job.ep, matrix.job.dp-attn) }}
      conc=${{ join(matrix.job.conc, 'x') }} spec=${{ matrix.job.spec-decoding || 'none' }}${{ matrix.job.eval-only && ' | eval-only' || '' }}
    runs-on: ${{ matrix.job.runner }}
    timeout-minutes: 480
    permissions:
      contents: read
    strategy:
      fail-fast: ${{ inputs.fail-fast }}
      matrix:
        job: ${{ fromJSON(inputs.jobs) }}
    env:
      JOB: ${{ toJSON(matrix.job) }}
      RESULT_FILENAME: ${{ matrix.job.exp-name }}_${{ matrix.job.precision }}_${{ matrix.job.framework }}_job${{ strategy.job-index }}
      EXP_NAME: ${{ matrix.job.exp-name }}
      RUNNER_TYPE: ${{ matrix.job.runner }}
      IMAGE: ${{ matrix.job.image }}
      MODEL: ${{ matrix.job.model }}
      MODEL_PREFIX: ${{ matrix.job.model-prefix }}
      FRAMEWORK: ${{ matrix.job.framework }}
      PRECISION: ${{ matrix.job.precision }}
      SPEC_DECODING: ${{ matrix.job.spec-decoding || 'none' }}
      DISAGG: ${{ matrix.job.disagg || false }}
      RUN_EVAL: ${{ matrix.job.run-eval || false }}
      EVAL_ONLY: ${{ matrix.job.eval-only || false }}
      EVAL_CONC: ${{ matrix.job.eval-conc }}
      SCENARIO_TYPE: ${{ matrix.job.scenario-type || 'fixed-seq-len' }}
      SCENARIO_SUBDIR: ${{ matrix.job.scenario-type == 'agentic-coding' && 'agentic/' || 'fixed_seq_len/' }}
      # A multi-node job has several concurrencies, separated by blanks.
      CONC: ${{ join(matrix.job.conc, ' ') }}
      CONC_LIST: ${{ join(matrix.job.conc, ' ') }}
      # Fixed-length jobs.
      ISL: ${{ matrix.job.isl }}
      OSL: ${{ matrix.job.osl }}
      MAX_MODEL_LEN: ${{ matrix.job.max-model-len }}
      # Agentic jobs.
      DURATION: ${{ matrix.job.duration }}
      KV_OFFLOADING: ${{ matrix.job.kv-offloading }}
      KV_OFFLOAD_BACKEND: ${{ matrix.job.kv-offload-backend.name }}
      TOTAL_CPU_DRAM_GB: ${{ matrix.job.total-cpu-dram-gb }}
      # Single-node jobs.
      TP: ${{ matrix.job.tp }}
      PP_SIZE: ${{ matrix.job.pp }}
      DCP_SIZE: ${{ matrix.job.dcp-size }}
      PCP_SIZE: ${{ matrix.job.pcp-size }}
      EP_SIZE: ${{ matrix.job.ep }}
      DP_ATTENTION: ${{ matrix.job.dp-attn }}
      # Multi-node jobs. The workers' other fields are in JOB.
      KV_P2P_TRANSFER: ${{ matrix.job.kv-p2p-transfer }}
      PREFILL_NUM_WORKERS: ${{ matrix.job.prefill.num-worker }}
      PREFILL_TP: ${{ matrix.job.prefill.tp }}
      PREFILL_EP: ${{ matrix.job.prefill.ep }}
      PREFILL_DP_ATTN: ${{ matrix.job.prefill.dp-attn }}
      DECODE_NUM_WORKERS: ${{ matrix.job.decode.num-worker }}
      DECODE_TP: ${{ matrix.job.decode.tp }}
      DECODE_EP: ${{ matrix.job.decode.ep }}
      DECODE_DP_ATTN: ${{ matrix.job.decode.dp-attn }}
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          ref: ${{ inputs.ref || github.sha }}
          persist-credentials: false

      - name: Run the launcher
        run: bash "runners/launch_${RUNNER_NAME%%_*}.sh"

      - name: Upload benchmark rows
        if: ${{ !matrix.job.eval-only }}
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: bmk_${{ env.RESULT_FILENAME }}
          path: agg_${{ env.RESULT_FILENAME }}*.json
          if-no-files-found: error
          overwrite: true

      - name: Upload eval rows
        if: ${{ matrix.job.run-eval }}
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: eval_${{ env.RESULT_FILENAME }}
          path: eval_${{ env.RESULT_FILENAME }}*.json
          if-no-files-found: error
          overwrite: true

  collect-results:
    needs: benchmark
    # A failed or cancelled run keeps the rows of the jobs that finished.
    if: ${{ always() }}
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          path: rows
          pattern: "{bmk_*,eval_*_job*}"

      - name: Gather the rows
        shell: bash
        run: |
          mkdir -p rows
          find rows -type f -name 'agg_*.json' -exec cat {} + | jq --slurp . > agg_bmk.json
          find rows -type f -name 'eval_*.json' -exec cat {} + | jq --slurp . > agg_eval_all.json

      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: results_bmk
          path: agg_bmk.json
          overwrite: true

      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: eval_results_all
          path: agg_eval_all.json
          overwrite: true
