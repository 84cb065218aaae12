name: basic
description: One node under the default mix, with every check and a restart
var_fuzz: safe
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
