name: failover
description: Promotion under load, and the old primary rejoins; synchronous commits survive
share: 2
var_fuzz: safe
variables:
  weights: {session: 150, global: 10, reload: 4}
nodes:
  primary: {}
  replica: {replicates: primary, synchronous: true}
workers:
  - {count: 3, node: primary}
  - {count: 2, node: primary, actions: ledger}
  - {count: 1, node: replica, actions: reads}
  - {count: 1, node: primary, actions: toggles, rate: 200}
steps:
  - repeat: 2
    steps:
      - workload:
          duration: 4s
          during:
            - steps: [{kill: primary}, {promote: replica}]
      - rejoin: primary
      - workload: 1s
      - check: all
