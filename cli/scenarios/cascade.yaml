name: cascade
description: A chain of three nodes, each with other settings, converges
var_fuzz: safe
variables:
  weights: {session: 150, global: 10, reload: 4}
nodes:
  primary: {}
  replica: {replicates: primary}
  leaf: {replicates: replica}
workers:
  - {count: 4, node: primary}
  - {count: 1, node: leaf, actions: reads}
  - {count: 1, node: primary, actions: toggles, rate: 110}
  - {count: 1, node: replica, actions: toggles, rate: 40}
  - {count: 1, node: leaf, actions: toggles, rate: 40}
steps:
  - repeat: 1
    steps:
      - workload:
          duration: 10s
          during:
            - restart: replica
      - check: all
