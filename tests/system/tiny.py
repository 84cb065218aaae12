"""Scenarios with no workload, for tests of what goes on around trials."""

QUICK = "{name: quick, nodes: {primary: {}}, steps: [{sql: {query: SELECT 1, expect: '1'}}]}"
BRIEF = "{name: brief, nodes: {primary: {}}, steps: [{sleep: 2s}, {sql: {query: SELECT 1, expect: '1'}}]}"
GATED = "{name: gated, nodes: {primary: {}}, steps: [{wait_log: {pattern: the gate is open, timeout: 1h}}]}"
SLOW = "{name: slow, nodes: {primary: {}}, steps: [{sleep: 1h}]}"
FAILING = "{name: failing, nodes: {primary: {}}, steps: [{sql: {query: SELECT 1, expect: '2'}}]}"
