# Bugs in recent releases of PostgreSQL. docs/found-postgres.md has a script for each.
format: 1
rules:
  - title: An update from UNION ALL is lost
    kind: lost-write
    pattern: an increment passed over a row|is not the sum of its committed increments
    features: union_sources
    flavor: postgres
    versions: &all 15..18.6
  - title: MERGE inserts a row that its source does not have
    pattern: null value in column "id"
    features: merge
    flavor: postgres
    versions: &newest 18.0..18.6
  - title: Crash after a self-join is removed
    kind: crash
    pattern: ExecInterpExpr\w* < ExecResult
    flavor: postgres
    versions: *newest
  - title: A removed self-join gives a row too many
    kind: wrong-result
    features: [lateral, set_operations, in_subqueries]
    flavor: postgres
    versions: *newest
  - title: Crash in planning a converted array under LATERAL
    kind: crash
    pattern: get_common_eclass_indexes
    flavor: postgres
    versions: *newest
  - title: A self-join under LATERAL cannot be planned
    pattern: no relation entry for relid
    features: lateral
    flavor: postgres
    versions: *newest
  - title: A LATERAL under a false condition loses its value
    pattern: variable not found in subplan target lists
    features: lateral
    flavor: postgres
    versions: *newest
  - title: A sorted min() refuses a set-returning function
    pattern: set-valued function called in context that cannot accept a set
    features: [aggregates, set_functions]
    flavor: postgres
    versions: *all
  - title: FULL JOIN refuses an equality on a constant virtual column
    pattern: FULL JOIN is only supported
    flavor: postgres
    versions: *newest
  - title: An upsert cannot read a generated column of a domain type
    pattern: of type record has wrong type|does not match deforming descriptor
    flavor: postgres
    versions: *all
  - title: A GiST page is replayed differently
    pattern: Gist/DELETE
    flavor: postgres
    versions: *newest
  - title: Two row assignments in one MERGE are mixed up
    features: [merge, row_assignments]
    flavor: postgres
    versions: *all
  - title: A standby cannot restart after a table was truncated
    pattern: invalid page pd_lower
    flavor: postgres
    versions: *all
  - title: JSON_VALUE gives NULL the default of the row before
    kind: wrong-result
    features: json
    flavor: postgres
    versions: *newest
  - title: A filter on a window function loses it
    pattern: WindowFunc not found in subplan target lists
    flavor: postgres
    versions: 15..16
  - title: A filter on one of two like window functions is ignored
    kind: wrong-result
    features: [derived_tables, windows]
    flavor: postgres
    versions: 16
  - title: HAVING keeps a total row for which it is NULL
    kind: wrong-result
    features: rollup
    flavor: postgres
    versions: 15..16
  - title: A constant under FULL JOIN and LATERAL cannot be planned
    pattern: failed to apply nullingrels to a non-Var
    flavor: postgres
    versions: 16..18.6
  - title: A range test on a converted array cannot be planned
    pattern: no relation entry for relid
    features: arrays
    flavor: postgres
    versions: *newest
  - title: Recovery fails after an unlogged table is rolled back
    kind: start-failure
    pattern: 'could not create file .*: File exists'
    flavor: postgres
    versions: *all
