name: stress
description: Reads, writes, transactions, DDL and toggles, as fast as the server takes them
var_fuzz: safe
nodes:
  primary: {}
variables:
  weights: {session: 350, global: 15, reload: 6}
workers:
  - {count: 4, node: primary, actions: stress}
steps:
  - repeat: 1
    steps:
      - workload: 10s
      - check: all
