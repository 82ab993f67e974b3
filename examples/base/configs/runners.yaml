# A node named POOL_NN runs runners/launch_POOL.sh.
labels:
  h200:
    - h200-east_00
    - h200-east_01
  b200:
    - b200-east_00
    - b200-east_01
  gb200:
    - gb200-rack_00
  cluster:mi355x-west:
    - mi355x-west_00
hardware:
  cluster:mi355x-west:
    available-cpu-dram-mib: 2000000
    gpus-per-node: 8
