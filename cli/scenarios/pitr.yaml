name: pitr
description: A base backup and the archive restore to recorded points, with the recorded contents
var_fuzz: safe
variables:
  weights: {session: 150, global: 10, reload: 4}
nodes:
  primary: {}
workers:
  - {count: 4, node: primary}
  - {count: 1, node: primary, actions: toggles, rate: 150}
steps:
  - workload:
      duration: 2s
      during:
        - backup: base
  - repeat: 2
    steps:
      - workload: 2s
      - mark: point
  - check: all
  - restore: all
