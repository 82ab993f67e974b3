# yaml-language-server: $schema=../../docs/pipeline.schema.json
#
# Two made-up clusters, and the commands of TensorRT-LLM's disaggregated harness.
# That harness was removed in June 2026, so it fits earlier commits only.

source:
  repository: example/TensorRT-LLM
  image-file: jenkins/current_image_tags.properties
  wheels: https://artifacts.example.com/artifactory/llm/{channel}/L0_PostMerge/{build}/{arch}-linux-gnu/tensorrt_llm-*-cp312-cp312-linux_{arch}.whl

variables:
  DISAGG_MULTI_NODE_TEST_LIST: testlist/wideep.txt
  TEST_MODEL: kimi-k2 and 1k1k
  LLM_VERSION: 1.2.0rc5
  TENSORRT_VERSION: 10.8.0.32
  CUDA_VERSION: 12.8

stages:
  build:
    command: python3 scripts/build_wheel.py --trt_root /usr/local/tensorrt --use_ccache --benchmarks --clean
    options: [--exclusive]
  setup:
    command: |
      python3 -m venv "$ENV_DIR"
      pip install --quiet 'pytest==8.*' pandas psutil pyyaml
  test:
    folder: tests/integration/defs/perf/disagg
    command: |
      export SCRIPT_DIR=$SOURCE_DIR/examples/disaggregated/slurm/benchmark
      export MODEL_DIR=$STORAGE/models DATASET_DIR=$STORAGE HF_HOME_DIR=$STORAGE/hf_home
      pytest test_disagg.py --disagg --disagg-test-list="$TEST_LIST" --junit-xml="$JUNIT_XML" -vv --capture=no
      csv=$OUTPUT_PATH/perf_script_test_results.csv
      if [ -f "$csv" ]; then
        python compare_backends.py --csv-path "$csv" --threshold 5.0 --output "$OUTPUT_PATH/disagg_backend_results.csv"
      fi

clusters:
  GB200:
    runner: heron-gateway
    host: login.heron.example.com
    host-key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIIwtQzcm+yfeqa38J/EGAwUa+l8nPa+300N4502ObLQJ
    user: perf-ci
    account: perf
    partition: batch
    storage: /lustre/perf
    architecture: aarch64
    stages:
      sync: {partition: datamover}

  GB300:
    runner: wren-gateway
    transport: kerberos
    host: login.wren.example.com
    host-key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIISpBWQvI+ceJurIh4/NydEN3ySNRFOaUpnDkOyuXVfA
    user: perf-ci
    account: perf
    partition: gb300
    storage: /scratch/perf
    architecture: aarch64
