name: replica-crash
description: A replica is killed, paused and cut off under load, and converges
var_fuzz: safe
variables:
  weights: {session: 150, global: 10, reload: 4}
nodes:
  primary: {}
  replica: {replicates: primary}
workers:
  - {count: 4, node: primary}
  - {count: 2, node: replica, actions: reads}
  - {count: 1, node: primary, actions: toggles, rate: 130}
  - {count: 1, node: replica, actions: toggles, rate: 50}
steps:
  - repeat: 2
    steps:
      - workload:
          duration: 5s
          during:
            - one_of:
                - steps: [{kill: replica}, {reroll: replica}, {start: replica}]
                - steps: [{kill: replica}, {start: {node: replica, interrupted: true}}]
                - restart: {node: replica, mode: immediate}
            - pause: {node: replica, duration: 0.3s}
            - cut: replica
            - mend: replica
      - check: all
