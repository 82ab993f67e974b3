# The models, images and clusters in this repository are invented.

wren-fp8-mi355x-vllm-agentic:
  image: registry.example.com/vllm-rocm:v1.4.0
  model: example/Wren-30B-A3B-FP8
  model-prefix: wren
  runner: cluster:mi355x-west
  precision: fp8
  framework: vllm
  multinode: false
  scenarios:
    agentic-coding:
      - dram-utilization: 0.75
        search-space:
          - { tp: 4, kv-offloading: none, conc-list: [2, 8] }
          - { tp: 4, kv-offloading: dram, kv-offload-backend: { name: native }, conc-list: [16] }
