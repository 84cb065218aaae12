name: incremental
description: Each prefix of a chain of incremental backups combines, and matches what was recorded
var_fuzz: safe
variables:
  weights: {session: 150, global: 10, reload: 4}
nodes:
  primary: {}
shape: {single_epoch: true}
workers:
  - {count: 4, node: primary}
  - {count: 1, node: primary, actions: toggles, rate: 150}
steps:
  - workload: 1s
  - backup: full
  - repeat: 2
    steps:
      - workload:
          duration: 2s
          during:
            - backup: {name: busy, incremental: true}
      - backup: {name: quiet, incremental: true}
  - check: all
  - restore: all
