- config-keys:
    - heron-*
    - wren-fp8-b200-sglang
  description:
    - "Add the fixed-length benchmarks of Heron and Wren"
  pr-link: https://github.example.com/acme/benchmarks/pull/12

- config-keys:
    - wren-fp8-mi355x-vllm-agentic
  description:
    - "Add an agentic benchmark of Wren, with and without KV offloading"
  pr-link: https://github.example.com/acme/benchmarks/pull/31

- config-keys:
    - heron-fp8-h200-vllm
    - heron-fp4-b200-sglang
  description:
    - "Measure Heron on H200 at concurrency 128"
    - "Update SGLang from v2.1.0 to v2.2.0"
  pr-link: https://github.example.com/acme/benchmarks/pull/42
