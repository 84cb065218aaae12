name: logical
description: A publication and its subscriber converge
var_fuzz: safe
variables:
  weights: {session: 150, global: 10, reload: 4}
nodes:
  primary: {}
  subscriber: {replicates: primary, logical: true}
workers:
  - {count: 4, node: primary}
  - {count: 1, node: subscriber, actions: reads}
  - {count: 1, node: primary, actions: toggles, rate: 110}
  - {count: 1, node: subscriber, actions: toggles, rate: 110}
steps:
  - repeat: 2
    steps:
      - workload:
          duration: 5s
          during:
            - one_of:
                - restart: subscriber
                - restart: primary
                - steps: [{cut: subscriber}, {sleep: 0.3s}, {mend: subscriber}]
      - check: all
