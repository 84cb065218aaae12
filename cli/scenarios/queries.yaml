name: queries
description: Each query is asked again under other settings and in other words
share: 5
var_fuzz: safe
nodes:
  primary: {}
variables:
  weights: {session: 150}
workers:
  - {count: 4, node: primary, actions: queries}
  - {count: 1, node: primary, actions: toggles, rate: 150}
steps:
  - repeat: 1
    steps:
      - workload: 10s
      - check: all
