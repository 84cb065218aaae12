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
  - title: ROLLUP keeps a constant in its total
    kind: wrong-result
    features: [rollup, derived_tables]
    flavor: mysql
    versions: 9.6
  - title: INTERSECT takes NULL for any value
    kind: wrong-result
    features: set_operations
    flavor: mysql
    versions: 9.6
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
    pattern: "Item_field::type_handler < subselect_engine::set_row"
    flavor: mariadb
    versions: *mariadb
  - title: Crash in HANDLER READ PREV
    pattern: "ha_index_prev.* < mysql_ha_read"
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
  - title: A row comparison is NULL, but IS NULL denies it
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
