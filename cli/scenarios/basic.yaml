name: basic
description: One node under the default mix, with every check and a restart
var_fuzz: safe
variables:
  weights: {session: 150, global: 10, reload: 4}
nodes:
  primary: {}
workers:
  - {count: 4, node: primary}
  - {count: 1, node: primary, actions: toggles, rate: 130}
steps:
  - repeat: 1
    steps:
      - workload: 10s
      - check: all
      - restart: primary
      - check: all
