name: stress
description: Reads, writes, transactions, DDL and toggles, as fast as the server takes them
var_fuzz: safe
nodes:
  primary: {}
workers:
  - {count: 4, node: primary, actions: stress}
  - {count: 1, node: primary, actions: toggles, rate: 130}
steps:
  - repeat: 1
    steps:
      - workload: 10s
      - check: all
