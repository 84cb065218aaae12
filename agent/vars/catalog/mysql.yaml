# The variables of MySQL and MariaDB; docs/variables.md explains the keys. A build keeps the names and values that it
# has. Session toggles pile up, so a value that slows every statement is rare, or is only among the `flips`.
sections:
  # Optimizer switches that are on by default
  - common: {tier: safe, mechanisms: [session, startup], choices: [on, on, on, off], flips: off}
    variables:
      - optimizer_switch.block_nested_loop
      - optimizer_switch.condition_pushdown_for_derived
      - optimizer_switch.condition_pushdown_for_subquery
      - optimizer_switch.condition_pushdown_from_having
      - optimizer_switch.derived_condition_pushdown
      - optimizer_switch.derived_merge
      - optimizer_switch.derived_with_keys
      - optimizer_switch.duplicateweedout
      - optimizer_switch.exists_to_in
      - optimizer_switch.firstmatch
      - optimizer_switch.hash_set_operations
      - optimizer_switch.index_condition_pushdown
      - optimizer_switch.index_merge
      - optimizer_switch.loosescan
      - optimizer_switch.materialization
      - optimizer_switch.outer_join_with_cache
      - optimizer_switch.semijoin
      - optimizer_switch.semijoin_with_cache
      - optimizer_switch.skip_scan
      - optimizer_switch.split_materialized
      - optimizer_switch.subquery_cache
      - optimizer_switch.table_elimination
  - common: {tier: safe, mechanisms: [session, global, startup], choices: [on, on, on, off], flips: off, weight: 3}
    variables:
      - optimizer_switch.condition_fanout_filter
      - optimizer_switch.extended_keys
      - optimizer_switch.index_merge_intersection
      - optimizer_switch.index_merge_sort_union
      - optimizer_switch.index_merge_union
      - optimizer_switch.join_cache_bka
      - optimizer_switch.join_cache_hashed
      - optimizer_switch.join_cache_incremental
      - optimizer_switch.optimize_join_buffer_size
      - optimizer_switch.orderby_uses_equalities
      - optimizer_switch.partial_match_rowid_merge
      - optimizer_switch.partial_match_table_scan
      - optimizer_switch.prefer_ordering_index
      - optimizer_switch.rowid_filter
      - optimizer_switch.sargable_casefold
      - optimizer_switch.subquery_materialization_cost_based
      - optimizer_switch.use_index_extensions

  # The other switches
  - common: {tier: safe, mechanisms: [session, startup], choices: [on, off], neutral: true, weight: 3}
    variables:
      - optimizer_switch.batched_key_access
      - optimizer_switch.cset_narrowing
      - optimizer_switch.engine_condition_pushdown
      - optimizer_switch.hash_join
      - optimizer_switch.hash_join_cardinality
      - optimizer_switch.index_merge_sort_intersection
      - optimizer_switch.mrr
      - optimizer_switch.mrr_cost_based
      - optimizer_switch.mrr_sort_keys
      - optimizer_switch.use_invisible_indexes
      - {name: optimizer_switch.not_null_range_scan, bool: true, flips: on}
      # Only flipped, so that each of its many bugs names it.
      - {name: optimizer_switch.subquery_to_derived, choices: off, flips: on, errors: 3973, weight: 10}
      - {name: optimizer_switch.hypergraph_optimizer, choices: off, flips: on, mechanisms: session, errors: 3999}
      - {name: optimizer_switch.in_to_exists, choices: on, weight: 1}  # off needs materialization: see flip_groups
      - {name: optimizer_switch, choices: default, mechanisms: session, adjusted: true, weight: 2}

  # Search limits and work memory
  - common: {tier: safe, mechanisms: [session, global, startup], neutral: true, weight: 5}
    variables:
      sort_buffer_size: {choices: [256K, 512K, 2M, 8M], flips: [32K, 64K], errors: 1038, memory: 5}
      join_buffer_size: {choices: [8K, 64K, 256K, 256K, 4M], flips: [128, 1K], memory: 5, weight: 10}
      join_buffer_space_limit: {choices: [2M, 16M]}
      join_cache_level: {range: {min: 0, max: 8}, flips: [0, 3, 4, 6, 8], weight: 20}
      read_buffer_size: {choices: [8K, 128K, 1M]}
      read_rnd_buffer_size: {choices: [1, 1K, 256K, 2M]}
      mrr_buffer_size: {choices: [8K, 256K]}
      tmp_table_size: {choices: [256K, 1M, 16M, 16M], flips: 16K, memory: 10}
      max_heap_table_size: {choices: [256K, 1M, 16M, 16M], flips: 16K, memory: 10, weight: 2}
      set_operations_buffer_size: {choices: [16K, 256K, 2M], flips: 16K, weight: 2}
      big_tables: {choices: off, flips: on, weight: 2}
      # MySQL cannot read a view that was made while this was on.
      sql_buffer_result: {choices: off, flips: on, mechanisms: [session, global], weight: 2}
      internal_tmp_mem_storage_engine: {choices: [TempTable, MEMORY], flips: MEMORY}
      optimizer_search_depth: {choices: [0, 2, 62, 62], flips: 1, weight: 10}
      optimizer_prune_level: {choices: [0, 1, 1, 2]}
      optimizer_extra_pruning_depth: {choices: [0, 8, 62], weight: 2}
      optimizer_max_subgraph_pairs: {choices: [1, 100, 100000], weight: 1}
      optimizer_use_condition_selectivity: {range: {min: 1, max: 5}, flips: [1, 5]}
      optimizer_selectivity_sampling_limit: {choices: [10, 100, 1000], weight: 2}
      optimizer_join_limit_pref_ratio: {choices: [0, 1, 100]}
      optimizer_max_sel_arg_weight: {choices: [0, 2, 32000], weight: 2}
      optimizer_max_sel_args: {choices: [10, 16000], weight: 2}
      eq_range_index_dive_limit: {choices: [0, 1, 2, 200]}
      range_optimizer_max_mem_size: {choices: [1M, 8M], flips: [1, 16K], errors: 34, weight: 3}
      max_seeks_for_key: {choices: [1, 100, 4294967295, 4294967295], flips: 1}
      max_length_for_sort_data: {choices: [4, 1024, 8M], weight: 2}
      max_rowid_filter_size: {choices: [1K, 128K], weight: 2}
      rowid_merge_buff_size: {choices: [0, 8M], weight: 2}
      expensive_subquery_limit: {choices: [0, 100, 1000000], flips: [0, 1000000]}
      in_predicate_conversion_threshold: {choices: [0, 3, 1000], flips: 2}
      use_stat_tables: {choices: [NEVER, COMPLEMENTARY_FOR_QUERIES, PREFERABLY_FOR_QUERIES, PREFERABLY]}
      query_alloc_block_size: {choices: [1K, 8K, 64K], weight: 2}
      range_alloc_block_size: {choices: [4K, 64K], weight: 2}
      innodb_parallel_read_threads: {choices: [1, 1, 1, 1, 2, 4, 8]}  # starting a thread spins

  # DDL, statistics and the binary log, as a session sees them
  - common: {tier: safe, mechanisms: [session, global, startup], weight: 5}
    variables:
      innodb_ddl_buffer_size: {choices: [64K, 64K, 64K, 256K, 1M, 8M]}
      innodb_ddl_threads: {choices: [1, 1, 1, 1, 2, 4, 8]}
      innodb_table_locks: {bool: true, weight: 2}
      bulk_insert_buffer_size: {choices: [0, 4K, 8M], weight: 2}
      transaction_alloc_block_size: {choices: [1K, 8K, 128K], weight: 2}
      histogram_generation_max_mem_size: {choices: [1000000, 20000000], weight: 2}
      histogram_size: {choices: [0, 1, 10, 254]}
      histogram_type: {choices: [SINGLE_PREC_HB, DOUBLE_PREC_HB, JSON_HB]}
      analyze_sample_percentage: {choices: [0, 1, 100]}
      column_compression_threshold: {choices: [0, 100], weight: 1}
      binlog_row_image: {choices: [FULL, FULL, MINIMAL, NOBLOB], weight: 10}
      binlog_row_value_options: {choices: ["", PARTIAL_JSON]}
      binlog_rows_query_log_events: {bool: true, weight: 2}
      binlog_annotate_row_events: {bool: true, weight: 2}
      binlog_transaction_compression: {choices: [off, off, off, on]}
      binlog_transaction_compression_level_zstd: {choices: [1, 3], weight: 1}

  # InnoDB
  - common: {tier: safe, mechanisms: [global, startup]}
    variables:
      innodb_buffer_pool_size: {choices: [16M, 24M, 32M, 64M, 128M], memory: 40, adjusted: true, weight: 1}
      innodb_adaptive_hash_index: {bool: true, adjusted: true}  # off while the buffer pool is resized
      innodb_change_buffering: {choices: [none, inserts, deletes, changes, purges, all, all]}
      innodb_change_buffer_max_size: {choices: [0, 5, 25, 50]}
      innodb_io_capacity: {choices: [100, 200, 2000, 10000]}
      innodb_io_capacity_max: {choices: [10000, 20000, 100000]}
      innodb_flush_neighbors: {choices: [0, 1, 2]}
      innodb_lru_scan_depth: {choices: [100, 256, 1024]}
      innodb_max_dirty_pages_pct: {choices: [10, 50, 90, 99]}
      innodb_max_dirty_pages_pct_lwm: {choices: [0, 1, 10]}
      innodb_adaptive_flushing: {bool: true}
      innodb_adaptive_flushing_lwm: {choices: [0, 10, 70]}
      innodb_flushing_avg_loops: {choices: [1, 30, 1000]}
      innodb_idle_flush_pct: {choices: [0, 50, 100]}
      innodb_old_blocks_pct: {choices: [5, 37, 95]}
      innodb_old_blocks_time: {choices: [0, 1, 1000]}
      innodb_random_read_ahead: {bool: true}
      innodb_read_ahead_threshold: {choices: [0, 1, 56, 64]}
      innodb_redo_log_capacity: {choices: [32M, 64M, 100M], memory: 40, weight: 3}
      innodb_log_buffer_size: {choices: [2M, 4M, 16M], adjusted: true, weight: 3}
      innodb_log_write_ahead_size: {choices: [512, 4K], weight: 3}
      innodb_log_writer_threads: {choices: [off, off, off, off, on], weight: 3}
      innodb_log_compressed_pages: {bool: true}
      innodb_log_spin_cpu_abs_lwm: {choices: [80, 1000], weight: 2}
      innodb_log_spin_cpu_pct_hwm: {choices: [0, 50], weight: 2}
      innodb_log_wait_for_flush_spin_hwm: {choices: [0, 400], weight: 2}
      innodb_use_fdatasync: {bool: true}
      innodb_fsync_threshold: {choices: [0, 64K, 1M], weight: 2}
      innodb_extend_and_initialize: {bool: true}
      innodb_autoextend_increment: {choices: [1, 4, 8], weight: 2}
      innodb_checksum_algorithm: {choices: [crc32, crc32, innodb, full_crc32], weight: 3}
      innodb_compression_level: {choices: [1, 6, 9], weight: 3}
      innodb_compression_failure_threshold_pct: {choices: [0, 5, 100], weight: 3}
      innodb_compression_pad_pct_max: {choices: [0, 50, 75], weight: 3}
      innodb_fill_factor: {choices: [10, 50, 90, 100]}
      innodb_segment_reserve_factor: {choices: [1, 12.5, 40], weight: 3}
      innodb_purge_batch_size: {choices: [20, 300, 5000]}
      innodb_purge_rseg_truncate_frequency: {choices: [1, 16, 128], adjusted: true}  # MariaDB ignores it
      innodb_max_purge_lag: {choices: [0, 0, 10000], weight: 3}
      innodb_max_purge_lag_delay: {choices: [1, 50], weight: 3}
      innodb_undo_log_truncate: {bool: true}
      innodb_max_undo_log_size: {choices: [10M, 20M, 1G]}
      innodb_rollback_segments: {choices: [1, 8, 128], weight: 3}
      innodb_thread_concurrency: {choices: [0, 0, 0, 16, 64]}
      innodb_commit_concurrency: {choices: [0, 0, 8], mechanisms: startup}
      innodb_concurrency_tickets: {choices: [1, 100, 5000], weight: 3}
      innodb_spin_wait_delay: {choices: [0, 1, 6]}
      innodb_spin_wait_pause_multiplier: {choices: [0, 5, 50], weight: 3}
      innodb_sync_spin_loops: {choices: [0, 1, 30]}
      innodb_stats_persistent: {bool: true}
      innodb_stats_auto_recalc: {bool: true}
      innodb_stats_include_delete_marked: {bool: true}
      innodb_stats_method: {choices: [nulls_equal, nulls_unequal, nulls_ignored]}
      innodb_stats_on_metadata: {choices: [off, off, on], weight: 3}
      innodb_stats_persistent_sample_pages: {choices: [1, 20, 100]}
      innodb_stats_transient_sample_pages: {choices: [1, 8, 100]}
      innodb_stats_modified_counter: {choices: [0, 100], weight: 3}
      innodb_stats_traditional: {bool: true, weight: 3}
      innodb_alter_copy_bulk: {bool: true}
      innodb_immediate_scrub_data_uncompressed: {choices: [off, off, on], weight: 3}
      innodb_disable_sort_file_cache: {choices: [off, off, on], weight: 2}
      innodb_buffer_pool_dump_at_shutdown: {bool: true, weight: 2}
      innodb_buffer_pool_dump_pct: {choices: [1, 25, 100], weight: 2}
      innodb_fast_shutdown: {choices: [1, 1, 1, 2], weight: 2}

  # Caches and replication
  - common: {tier: safe, mechanisms: [global, startup], weight: 5}
    variables:
      table_open_cache: {choices: [64, 400, 4000], adjusted: true, weight: 10}
      table_definition_cache: {choices: [400, 2000]}
      schema_definition_cache: {choices: [256, 1024], weight: 1}
      tablespace_definition_cache: {choices: [256, 1024], weight: 1}
      stored_program_cache: {choices: [16, 256], weight: 2}
      thread_cache_size: {choices: [0, 9, 100], weight: 2}
      temptable_max_ram: {choices: [32M, 64M, 128M], memory: 40}
      temptable_max_mmap: {choices: [0, 16M, 64M]}
      binlog_cache_size: {choices: [4K, 32K, 1M]}
      binlog_stmt_cache_size: {choices: [4K, 32K], weight: 2}
      binlog_row_metadata: {choices: [NO_LOG, MINIMAL, FULL]}
      binlog_group_commit_sync_delay: {choices: [0, 0, 0, 0, 10]}
      binlog_group_commit_sync_no_delay_count: {choices: [0, 1, 4], weight: 2}
      binlog_commit_wait_count: {choices: [0, 0, 0, 2]}
      binlog_commit_wait_usec: {choices: [0, 50], weight: 2}
      binlog_transaction_dependency_tracking: {choices: [COMMIT_ORDER, WRITESET, WRITESET_SESSION]}
      binlog_transaction_dependency_history_size: {choices: [1, 100, 25000]}
      log_bin_compress: {choices: [off, off, on]}
      log_bin_compress_min_len: {choices: [10, 256], weight: 2}
      max_binlog_size: {choices: [256K, 4M, 1G]}
      max_relay_log_size: {choices: [256K, 4M, 1G]}
      gtid_executed_compression_period: {choices: [0, 100, 1000], weight: 2}
      gtid_cleanup_batch_size: {choices: [1, 64], weight: 2}
      rpl_read_size: {choices: [8K, 1M], weight: 2}
      source_verify_checksum: {bool: true}
      master_verify_checksum: {bool: true, unless: source_verify_checksum}
      replica_sql_verify_checksum: {bool: true}
      slave_sql_verify_checksum: {bool: true, unless: replica_sql_verify_checksum}
      replica_compressed_protocol: {choices: [off, off, on]}
      slave_compressed_protocol: {choices: [off, off, on], unless: replica_compressed_protocol}
      replica_checkpoint_period: {choices: [1, 50, 300]}
      slave_parallel_max_queued: {choices: [4K, 128K, 4M]}

  - common: {tier: safe, mechanisms: startup}
    variables:
      performance_schema: {choices: [off, off, off, on]}
      innodb_buffer_pool_instances: {choices: [1, 2, 8], adjusted: true}
      innodb_buffer_pool_chunk_size: {choices: [2M, 4M, 8M], adjusted: true}
      innodb_buffer_pool_load_at_startup: {bool: true}
      innodb_flush_method: {choices: [fsync, O_DSYNC, O_DIRECT, O_DIRECT_NO_FSYNC], adjusted: true}
      innodb_log_file_size: {choices: [16M, 32M, 48M], memory: 20, unless: innodb_redo_log_capacity}
      innodb_adaptive_hash_index_parts: {choices: [1, 8, 64]}
      innodb_autoinc_lock_mode: {choices: [0, 1, 2, 2]}
      innodb_sort_buffer_size: {choices: [64K, 256K, 1M]}
      innodb_purge_threads: {choices: [1, 2, 4]}
      innodb_page_cleaners: {choices: [1, 4], adjusted: true}
      innodb_read_io_threads: {choices: [1, 2, 4]}
      innodb_write_io_threads: {choices: [1, 2, 4]}
      innodb_sync_array_size: {choices: [1, 16]}
      innodb_open_files: {choices: [100, 300], adjusted: true}
      innodb_doublewrite_files: {choices: [1, 2], adjusted: true}
      innodb_doublewrite_pages: {choices: [4, 32, 128], adjusted: true}
      innodb_validate_tablespace_paths: {bool: true}
      table_open_cache_instances: {choices: [1, 4, 16], adjusted: true}
      binlog_checksum: {choices: [NONE, CRC32]}
      binlog_row_event_max_size: {choices: [256, 8K, 1M]}
      replica_parallel_workers: {choices: [1, 2, 4, 8], min_version: 80027}
      slave_parallel_threads: {choices: [0, 1, 4, 8]}
      slave_parallel_mode: {choices: [minimal, conservative, optimistic, aggressive]}
      replica_checkpoint_group: {choices: [32, 512]}

  # These are for sessions only, which leaves Squall's own connections and the appliers alone.
  - common: {tier: semantics, mechanisms: session}
    variables:
      transaction_isolation:
        {choices: &levels [REPEATABLE-READ, REPEATABLE-READ, READ-COMMITTED, READ-UNCOMMITTED, SERIALIZABLE],
         pin: REPEATABLE-READ}
      tx_isolation: {choices: *levels, pin: REPEATABLE-READ, unless: transaction_isolation}
      innodb_snapshot_isolation: {bool: true, pin: DEFAULT, errors: 1020}
      innodb_lock_wait_timeout: {choices: [0, 1, 2], pin: DEFAULT, errors: 1205}
      lock_wait_timeout: {choices: [1, 2, 10], pin: DEFAULT, errors: 1205}
      max_execution_time: {choices: [0, 0, 0, 20, 200, 2000], pin: 0, errors: [3024, 1028, 1317]}
      max_statement_time: {choices: [0, 0, 0, 0.02, 0.2, 2], pin: 0, errors: [1969, 1028, 1317]}
      innodb_strict_mode: {choices: [on, on, off], pin: DEFAULT}
      foreign_key_checks: {choices: [on, on, on, off], pin: on}
      sql_mode:
        choices: [DEFAULT, DEFAULT, DEFAULT, "", STRICT_ALL_TABLES, TRADITIONAL, "STRICT_TRANS_TABLES,NO_ZERO_DATE"]
        pin: DEFAULT
        adjusted: true
        errors: [1048, 1264, 1265, 1292, 1364, 1365, 1366, 1406]
      group_concat_max_len: {choices: [DEFAULT, DEFAULT, 4, 100], pin: DEFAULT, errors: 1260, weight: 3}
      max_sort_length: {choices: [DEFAULT, DEFAULT, 64], pin: DEFAULT, weight: 3}
      windowing_use_high_precision: {bool: true, pin: on, weight: 3}

  - common: {tier: semantics, mechanisms: startup}
    variables:
      innodb_rollback_on_timeout: {bool: true}
      innodb_online_alter_log_max_size: {choices: [64K, 1M, 128M, 128M], mechanisms: [global, startup], errors: 1799}
      binlog_order_commits: {choices: [on, on, off], mechanisms: [global, startup]}

  # super_read_only turns read_only on, and read_only turns super_read_only off.
  - common: {tier: disruptive, mechanisms: [global, startup]}
    variables:
      innodb_flush_log_at_trx_commit: {choices: [0, 1, 1, 2]}
      innodb_flush_log_at_timeout: {choices: [1, 2, 10]}
      sync_binlog: {choices: [0, 1, 1, 100]}
      sync_relay_log: {choices: [0, 1, 10000]}
      innodb_doublewrite: {choices: [on, off], mechanisms: startup}
      read_only: {choices: [off, off, off, on], mechanisms: global, adjusted: true, errors: [1290, 1836]}
      super_read_only: {choices: [off, off, off, off, off, off, off, on], mechanisms: global, adjusted: true,
                        pin: off, errors: [1290, 1836]}
      unique_checks: {choices: [on, on, on, off], mechanisms: session, pin: on}

constraints:
  - {lower: innodb_io_capacity, upper: innodb_io_capacity_max}
  - {lower: innodb_max_dirty_pages_pct_lwm, upper: innodb_max_dirty_pages_pct}

flip_groups:
  - weight: 10
    settings: {optimizer_switch.batched_key_access: on, optimizer_switch.mrr: on, optimizer_switch.mrr_cost_based: off}
  - weight: 10
    settings: {optimizer_switch.mrr_sort_keys: on, optimizer_switch.mrr: on, join_cache_level: 6}
  - weight: 10
    settings: {optimizer_switch.semijoin: off, optimizer_switch.materialization: on, optimizer_switch.in_to_exists: off}
  - weight: 10
    settings: {optimizer_switch.semijoin: off, optimizer_switch.materialization: on,
               optimizer_switch.subquery_materialization_cost_based: off}
  - weight: 10
    settings: {optimizer_switch.firstmatch: off, optimizer_switch.loosescan: off, optimizer_switch.materialization: off}
  - weight: 5
    settings: {optimizer_switch.firstmatch: off, optimizer_switch.duplicateweedout: off,
               optimizer_switch.materialization: off}
