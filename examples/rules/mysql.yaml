# Bugs in recent releases of MySQL and MariaDB. docs/found-mysql.md describes them.
format: 1
rules:
  - title: Crash in the join order search
    pattern: check_interleaving_with_nj
    flavor: mysql
    versions: &mysql 8.4..9.6
  - title: Crash while a multi-valued index is built
    pattern: Key_sort_buffer::deep_copy
    flavor: mysql
    versions: 9.6
  - title: Crash in a cascading update of a table with a functional index
    pattern: trx_undo_log_v_idx
    flavor: mysql
    versions: 8.4
  - title: Assertion in a cascade into an indexed virtual column
    pattern: "!cursor->index->is_committed"
    flavor: mysql
    versions: 8.4
  - title: Assertion in HANDLER READ NEXT
    pattern: m_old_rec != nullptr
    flavor: mysql
    versions: *mysql
  - title: Crash in DISTINCT over ROLLUP of a constant
    pattern: Item_rollup_sum_switcher::val_int
    flavor: mysql
    versions: 9.6
  - title: Assertion in a lookup in the result of EXCEPT ALL
    pattern: key_len == DATA_ROW_ID_LEN
    flavor: mysql
    versions: 9.6
  - title: OPTIMIZE TABLE stops a replica for good
    pattern: a prepared transaction is open
    flavor: mysql
    versions: *mysql
  - title: A valid query is refused
    check: unexpected-error
    pattern: Unknown column|is ambiguous|is not in GROUP BY clause|error in your SQL syntax
    flavor: mysql
    versions: *mysql
  - title: An engine error for NOT IN over INTERSECT
    kind: internal-error
    pattern: Got error 124
    flavor: mysql
    versions: *mysql
  - title: subquery_to_derived changes the answer
    kind: wrong-result
    settings: optimizer_switch.subquery_to_derived
    flavor: mysql
    versions: *mysql
  - title: An outer reference in LATERAL survives an outer join
    kind: wrong-result
    features: [lateral, outer_joins]
    flavor: mysql
    versions: *mysql
  - title: A derived table's constant survives an outer join
    kind: wrong-result
    features: [derived_tables, outer_joins]
    flavor: mysql
    versions: *mysql
  - title: A view's constant survives an outer join
    kind: wrong-result
    features: [views, outer_joins]
    flavor: mysql
    versions: *mysql
  - title: A row comparison turns an outer join into an inner one
    kind: wrong-result
    features: [row_comparisons, outer_joins]
    flavor: mysql
    versions: *mysql
  - title: DISTINCT is applied before HAVING
    kind: wrong-result
    features: [distinct, aggregates]
    flavor: mysql
    versions: *mysql
  - title: A window over one row ignores its frame
    kind: wrong-result
    features: windows
    flavor: mysql
    versions: *mysql
  - title: ROLLUP keeps a constant in its total, or loses its NULL
    kind: wrong-result
    features: rollup
    flavor: mysql
    versions: *mysql
  - title: INTERSECT and EXCEPT give other rows
    kind: wrong-result
    features: set_operations
    flavor: mysql
    versions: *mysql
  - title: IN ignores its subquery's condition
    kind: wrong-result
    features: in_subqueries
    flavor: mysql
    versions: 8.4

  - title: Crash in purge of a table that is partitioned by columns
    pattern: convert_charset_partition_constant
    flavor: mariadb
    versions: &mariadb 10.11
  - title: Crash in a prepared statement's second execution
    pattern: "Item_field::type_handler < subselect_engine::set_row|mark_(select_range_)?as_dependent"
    flavor: mariadb
    versions: *mariadb
  - title: Crash in HAVING over ROLLUP
    pattern: eliminate_item_equal
    flavor: mariadb
    versions: *mariadb
  - title: Assertion in a full-text index after a rollback to a savepoint
    pattern: result != FTS_INVALID
    flavor: mariadb
    versions: *mariadb
  - title: INTERSECT ALL and EXCEPT ALL never end
    kind: hang
    features: set_operations
    flavor: mariadb
    versions: *mariadb
  - title: IS NOT UNKNOWN drops rows
    kind: wrong-result
    features: truth_tests
    flavor: mariadb
    versions: *mariadb
  - title: A subquery sees a constant that an outer join made NULL
    kind: wrong-result
    features: [derived_tables, outer_joins]
    flavor: mariadb
    versions: *mariadb
  - title: Crash in HANDLER on a partitioned table
    pattern: ha_index_prev|Assertion \(old_rec\)
    mute: cursors
    flavor: mariadb
    versions: *mariadb
  - title: An XA transaction stops a replica, after OPTIMIZE TABLE or a crash
    kind: replication
    pattern: a prepared transaction is open|XAER_NOTA
    flavor: mariadb
    versions: *mariadb
  - title: Restarting the receiver damages the relay log
    pattern: Relay log read failure
    flavor: mariadb
    versions: *mariadb
  - title: A crash during DDL ruins a partitioned table
    pattern: "#P#.* is corrupted|Failed to read from the .par file"
    flavor: mariadb
    versions: *mariadb
  - title: A cascade damages an index on a virtual column
    pattern: tried to purge non-delete-marked|Flagged corruption of .* in purge
    flavor: mariadb
    versions: *mariadb
  - title: A valid query is refused
    check: unexpected-error
    pattern: SUBQUERY in ROW|Invalid use of group function|Unknown column
    flavor: mariadb
    versions: *mariadb
  - title: A window function sees a constant that an outer join made NULL
    kind: wrong-result
    features: [windows, outer_joins]
    flavor: mariadb
    versions: *mariadb
  - title: HAVING misses ROLLUP's NULL in a NOT NULL column
    kind: wrong-result
    features: rollup
    flavor: mariadb
    versions: *mariadb
  - title: ALL is NULL, but IS NULL denies it
    kind: wrong-result
    features: in_subqueries
    flavor: mariadb
    versions: *mariadb
  - title: A row comparison with NULL is taken for false
    kind: wrong-result
    features: row_comparisons
    flavor: mariadb
    versions: *mariadb
  - title: Multi-range read misses rows in an index on a virtual column
    kind: wrong-result
    settings: optimizer_switch.mrr
    flavor: mariadb
    versions: *mariadb
  - title: COUNT(DISTINCT) of a constant counts rows
    kind: wrong-result
    features: aggregates
    settings: big_tables
    flavor: mariadb
    versions: *mariadb
  - title: DISTINCT lifts the limit of WITH TIES
    kind: wrong-result
    features: [distinct, limit]
    flavor: mariadb
    versions: *mariadb
  - title: A prepared statement's second execution gives other rows
    kind: wrong-result
    check: prepared
    flavor: mariadb
    versions: *mariadb
  - title: A correlated subquery ignores the outer row in its ON
    kind: wrong-result
    features: [scalar_subqueries, outer_joins]
    flavor: mariadb
    versions: *mariadb
