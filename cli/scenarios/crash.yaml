name: crash
description: kill -9 under load and during recovery, with new settings for each life; nothing acknowledged is lost
share: 2
var_fuzz: safe
variables:
  weights: {session: 150, global: 10, reload: 4}
nodes:
  primary: {}
workers:
  - {count: 3, node: primary}
  - {count: 2, node: primary, actions: ledger}
  - {count: 1, node: primary, actions: toggles, rate: 200}
steps:
  - repeat: 3
    steps:
      - workload:
          duration: 3s
          during:
            - one_of:
                - steps: [{kill: primary}, {reroll: primary}, {start: primary}]
                - steps: [{kill: primary}, {reroll: primary}, {start: {node: primary, interrupted: true}}]
                - {flavor: postgres, kill: {node: primary, process: any}}
      - check: all
