name: isolation
description: Hot rows, mixed isolation levels and held transactions
var_fuzz: safe
variables: {weights: {session: 100, global: 10, reload: 4}}
nodes:
  primary: {}
workers:
  - {count: 6, node: primary, actions: isolation}
  - {count: 1, node: primary, actions: toggles, rate: 130}
steps:
  - repeat: 1
    steps:
      - workload: 10s
      - check: all
