# The models, images and clusters in this repository are invented.

heron-fp8-h200-vllm:
  image: registry.example.com/vllm:v1.4.0
  model: example/Heron-70B-FP8
  model-prefix: heron
  runner: h200
  precision: fp8
  framework: vllm
  multinode: false
  scenarios:
    fixed-seq-len:
      - isl: 1024
        osl: 1024
        search-space:
          - { tp: 4, conc-start: 4, conc-end: 64 }
      - isl: 8192
        osl: 1024
        search-space:
          - { tp: 8, conc-start: 4, conc-end: 32 }

heron-fp4-b200-sglang:
  image: registry.example.com/sglang:v2.1.0
  model: example/Heron-70B-FP4
  model-prefix: heron
  runner: b200
  precision: fp4
  framework: sglang
  multinode: false
  scenarios:
    fixed-seq-len:
      - isl: 8192
        osl: 1024
        search-space:
          - { tp: 4, conc-start: 4, conc-end: 32 }

wren-fp8-b200-sglang:
  image: registry.example.com/sglang:v2.1.0
  model: example/Wren-30B-A3B-FP8
  model-prefix: wren
  runner: b200
  precision: fp8
  framework: sglang
  multinode: false
  scenarios:
    fixed-seq-len:
      - isl: 1024
        osl: 1024
        search-space:
          - { tp: 2, ep: 2, conc-start: 8, conc-end: 128 }

heron-fp4-gb200-dynamo-sglang:
  image: registry.example.com/dynamo-sglang:v0.9.0
  model: example/Heron-70B-FP4
  model-prefix: heron
  runner: gb200
  precision: fp4
  framework: dynamo-sglang
  multinode: true
  disagg: true
  kv-p2p-transfer: nixl
  scenarios:
    fixed-seq-len:
      - isl: 8192
        osl: 1024
        search-space:
          - conc-list: [16, 64]
            prefill: { num-worker: 1, tp: 4, ep: 1, dp-attn: false }
            decode: { num-worker: 2, tp: 4, ep: 1, dp-attn: false }
          - conc-list: [256, 512]
            prefill: { num-worker: 2, tp: 4, ep: 1, dp-attn: false }
            decode: { num-worker: 1, tp: 8, ep: 8, dp-attn: true }
