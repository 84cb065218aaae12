# squall run all --with pg_stat_statements.yaml
config:
  shared_preload_libraries: pg_stat_statements
setup: CREATE EXTENSION pg_stat_statements
variables:
  extend:
    - {name: pg_stat_statements.max, choices: [100, 5000], mechanisms: startup, tier: safe}
    - {name: pg_stat_statements.track, choices: [none, top, all], mechanisms: [session, startup], tier: safe}
    - {name: pg_stat_statements.track_utility, bool: true, mechanisms: [session, startup], tier: safe}
actions:
  top_queries:
    sql: SELECT query FROM pg_stat_statements ORDER BY calls DESC LIMIT 5
    read_only: true
    weight: 500
