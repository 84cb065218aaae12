name: stress
description: Reads, writes, transactions, DDL and toggles, as fast as the server takes them
var_fuzz: safe
nodes:
  primary: {}
variables:
  weights: {session: 350, global: 15, reload: 6}
shape: {without: tiny_tables}  # the workers would mostly wait for each other's rows
workers:
  - count: 4
    node: primary
    actions: stress
    # Every worker soon queues behind DDL that copies a table, so more of it is of the brief kinds.
    weights: {alter_table: 18, create_index: 10, drop_index: 9, rebuild: 4, analyze: 30, trigger: 13, rename_table: 6}
steps:
  - repeat: 1
    steps:
      - workload: 10s
      - check: all
