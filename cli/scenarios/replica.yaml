name: replica
description: A primary and a replica with different settings stay equal
var_fuzz: safe
variables:
  weights: {session: 150, global: 10, reload: 4}
nodes:
  primary: {}
  replica: {replicates: primary}
workers:
  - {count: 4, node: primary}
  - {count: 1, node: replica, actions: reads}
  - {count: 1, node: primary, actions: toggles, rate: 70}
  - {count: 1, node: replica, actions: toggles, rate: 70}
steps:
  - repeat: 1
    steps:
      - workload: 10s
      - check: all
