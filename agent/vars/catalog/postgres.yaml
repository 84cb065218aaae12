# PostgreSQL's variables; docs/variables.md explains the keys. A build keeps the names and values that it has.
# Session toggles pile up, so a value that slows every statement is rare, or is only among the `flips`.
sections:
  # Planner switches
  - common: {tier: safe, mechanisms: [session, startup], choices: [on, on, on, off], flips: off}
    variables:
      - enable_bitmapscan
      - enable_gathermerge
      - enable_hashagg
      - enable_hashjoin
      - enable_incremental_sort
      - enable_indexonlyscan
      - enable_indexscan
      - enable_material
      - enable_memoize
      - enable_mergejoin
      - enable_nestloop
      - enable_partition_pruning
      - enable_seqscan
      - enable_sort
      - {name: enable_partitionwise_aggregate, bool: true, flips: on}
      - {name: enable_partitionwise_join, bool: true, flips: on}
      - {name: enable_async_append, weight: 1}
      - {name: enable_distinct_reordering, weight: 3}
      - {name: enable_group_by_reordering, weight: 3}
      - {name: enable_parallel_append, weight: 3}
      - {name: enable_parallel_hash, weight: 3}
      - {name: enable_presorted_aggregate, weight: 5}
      - {name: enable_self_join_elimination, weight: 5}
      - {name: enable_tidscan, weight: 1}

  # Costs, search limits and work memory
  - common: {tier: safe, mechanisms: [session, reload, startup], neutral: true}
    variables:
      work_mem: {choices: [64kB, 256kB, 1MB, 4MB, 4MB, 32MB], flips: 64kB, memory: 10}
      hash_mem_multiplier: {choices: [1, 2, 8]}
      random_page_cost: {choices: [0.1, 1, 1.1, 4, 4, 20], flips: [0, 1000]}
      seq_page_cost: {choices: [0.1, 1, 1, 10], flips: [0, 1000], weight: 5}
      cpu_tuple_cost: {choices: [0.001, 0.01, 0.01, 0.1], flips: [0, 10], weight: 5}
      cpu_index_tuple_cost: {choices: [0, 0.005, 0.05], flips: 10, weight: 3}
      cpu_operator_cost: {choices: [0.0001, 0.0025, 0.0025, 0.025], flips: [0, 1], weight: 5}
      effective_cache_size: {choices: [8kB, 1MB, 4GB, 1TB]}
      cursor_tuple_fraction: {choices: [0, 0.1, 0.5, 1]}
      join_collapse_limit: {choices: [1, 2, 4, 8, 8, 12], flips: [1, 2]}
      from_collapse_limit: {choices: [1, 2, 4, 8, 8, 12], flips: [1, 2]}
      constraint_exclusion: {choices: [partition, on, off], flips: [on, off], weight: 5}
      recursive_worktable_factor: {choices: [0.001, 10, 1000], weight: 3}
      synchronize_seqscans: {bool: true, weight: 3}
      effective_io_concurrency: {choices: [0, 1, 16, 200, 1000], weight: 5}
      io_combine_limit: {choices: [8kB, 24kB, 128kB, 256kB], weight: 5}
      max_parallel_workers_per_gather: {choices: [0, 1, 2, 4]}
      max_parallel_workers: {choices: [0, 1, 4, 8], weight: 5}
      parallel_leader_participation: {bool: true, weight: 5}
      parallel_setup_cost: {choices: [1000, 1000, 10000]}
      parallel_tuple_cost: {choices: [0, 0.1, 1], weight: 5}
      min_parallel_table_scan_size: {choices: [0, 64kB, 1MB, 8MB], weight: 5}
      min_parallel_index_scan_size: {choices: [0, 64kB, 512kB], weight: 5}

  # The genetic optimizer, JIT and forced parallel plans. A disabled plan's cost is past any usual JIT threshold.
  - common: {tier: safe, mechanisms: [session, startup], neutral: true, weight: 2}
    variables:
      geqo: {choices: [on, on, off]}
      geqo_threshold: {choices: [6, 12, 12], flips: 2}
      geqo_effort: {choices: [1, 2, 5]}
      geqo_generations: {choices: [0, 1, 20]}
      geqo_pool_size: {choices: [0, 2, 20]}
      geqo_seed: {choices: [0, 0.25, 0.5, 1]}
      geqo_selection_bias: {choices: [1.5, 1.75, 2]}
      jit: {bool: true}
      jit_above_cost: {choices: [-1, 1e100]}
      jit_inline_above_cost: {choices: [-1, 1e100]}
      jit_optimize_above_cost: {choices: [-1, 1e100]}
      jit_expressions: {bool: true}
      jit_tuple_deforming: {bool: true}
      debug_parallel_query: {choices: off, flips: on, weight: 1}
      force_parallel_mode: {choices: off, flips: on, weight: 1}

  # Maintenance, vacuum and WAL, as a session sees them
  - common: {tier: safe, mechanisms: [session, reload, startup], weight: 5}
    variables:
      maintenance_work_mem: {choices: [64kB, 1MB, 2MB, 64MB], memory: 25, weight: 10}
      max_parallel_maintenance_workers: {choices: [0, 1, 2, 4]}
      maintenance_io_concurrency: {choices: [0, 1, 16, 200]}
      default_statistics_target: {choices: [1, 2, 10, 100, 300], weight: 10}
      default_toast_compression: {choices: [pglz, lz4]}
      gin_pending_list_limit: {choices: [64kB, 256kB, 4MB]}
      backend_flush_after: {choices: [0, 8kB, 2MB]}
      vacuum_buffer_usage_limit: {choices: [0, 128kB, 2MB]}
      vacuum_cost_delay: {choices: [0, 0, 0, 0.01]}
      vacuum_cost_limit: {choices: [200, 2000, 10000]}
      vacuum_cost_page_hit: {choices: [0, 1, 4], weight: 2}
      vacuum_cost_page_miss: {choices: [0, 2, 10], weight: 2}
      vacuum_cost_page_dirty: {choices: [0, 20, 50], weight: 2}
      vacuum_freeze_min_age: {choices: [0, 1, 100, 50000000]}
      vacuum_freeze_table_age: {choices: [0, 1000, 150000000]}
      vacuum_multixact_freeze_min_age: {choices: [0, 10, 5000000]}
      vacuum_multixact_freeze_table_age: {choices: [0, 100, 150000000]}
      vacuum_failsafe_age: {choices: [0, 1600000000], weight: 2}
      vacuum_multixact_failsafe_age: {choices: [0, 1600000000], weight: 2}
      vacuum_max_eager_freeze_failure_rate: {choices: [0, 0.03, 1]}
      vacuum_cleanup_index_scale_factor: {choices: [0, 0.1, 100]}
      vacuum_truncate: {choices: [on, on, off]}
      wal_compression: {choices: [off, off, on, pglz, lz4, zstd], weight: 10}
      wal_skip_threshold: {choices: [0, 8kB, 2MB, 1GB]}
      wal_init_zero: {bool: true, weight: 2}
      wal_recycle: {bool: true, weight: 2}
      commit_delay: {choices: [0, 0, 0, 0, 10]}
      commit_siblings: {choices: [2, 5, 1000], weight: 2}
      logical_decoding_work_mem: {choices: [64kB, 1MB, 64MB], memory: 25}
      debug_logical_replication_streaming: {choices: [buffered, buffered, buffered, buffered, immediate], weight: 2}
      wal_sender_timeout: {choices: [0, 1min, 10min], weight: 2}
      compute_query_id: {choices: [auto, on], weight: 2}
      stats_fetch_consistency: {choices: [none, cache, snapshot], weight: 2}
      track_functions: {choices: [none, pl, all], weight: 2}
      track_io_timing: {bool: true, weight: 2}
      track_wal_io_timing: {bool: true, weight: 2}
      track_cost_delay_timing: {bool: true, weight: 2}
      client_connection_check_interval: {choices: [0, 5ms, 1s], weight: 2}

  # Background processes
  - common: {tier: safe, mechanisms: [reload, startup]}
    variables:
      checkpoint_completion_target: {choices: [0, 0.1, 0.5, 0.9, 1]}
      checkpoint_timeout: {choices: [30s, 5min, 1d]}
      checkpoint_flush_after: {choices: [0, 8kB, 256kB, 2MB]}
      max_wal_size: {range: {min: 2, max: 12, step: 16, suffix: MB}, memory: 50}
      min_wal_size: {choices: [32MB, 48MB, 80MB], memory: 25}
      bgwriter_delay: {choices: [10ms, 50ms, 200ms, 10s]}
      bgwriter_flush_after: {choices: [0, 8kB, 512kB]}
      bgwriter_lru_maxpages: {choices: [0, 1, 100, 1000]}
      bgwriter_lru_multiplier: {choices: [0, 2, 10]}
      wal_writer_delay: {choices: [1ms, 10ms, 200ms, 1s]}
      wal_writer_flush_after: {choices: [0, 8kB, 1MB]}
      wal_sync_method: {choices: [fdatasync, fsync, open_datasync, open_sync]}
      file_extend_method: {choices: [posix_fallocate, write_zeros]}
      io_workers: {choices: [1, 2, 3, 6]}
      autovacuum_naptime: {choices: [1s, 1s, 3s, 1min]}
      autovacuum_max_workers: {choices: [1, 3, 4]}
      autovacuum_work_mem: {choices: [-1, 1MB, 16MB]}
      autovacuum_analyze_threshold: {choices: [0, 50, 10000]}
      autovacuum_analyze_scale_factor: {choices: [0, 0.1, 100]}
      autovacuum_vacuum_threshold: {choices: [0, 50, 10000]}
      autovacuum_vacuum_scale_factor: {choices: [0, 0.2, 100]}
      autovacuum_vacuum_max_threshold: {choices: [-1, 0, 100, 100000000]}
      autovacuum_vacuum_insert_threshold: {choices: [-1, 0, 1000]}
      autovacuum_vacuum_insert_scale_factor: {choices: [0, 0.2, 100]}
      autovacuum_vacuum_cost_delay: {choices: [-1, 0, 2ms]}
      autovacuum_vacuum_cost_limit: {choices: [-1, 200, 10000]}
      vacuum_defer_cleanup_age: {choices: [0, 0, 10, 1000]}
      max_pred_locks_per_page: {choices: [0, 1, 2, 50]}
      max_pred_locks_per_relation: {choices: [-2, 0, 2, 50]}
      hot_standby_feedback: {bool: true}
      recovery_prefetch: {choices: [off, on, try]}
      remove_temp_files_after_crash: {bool: true, weight: 2}
      wal_receiver_status_interval: {choices: [1s, 2s]}
      wal_receiver_timeout: {choices: [0, 1min, 10min], weight: 2}
      wal_retrieve_retry_interval: {choices: [20ms, 50ms, 100ms], weight: 2}
      max_sync_workers_per_subscription: {choices: [1, 2, 3]}
      max_parallel_apply_workers_per_subscription: {choices: [0, 1, 2]}

  - common: {tier: safe, mechanisms: startup}
    variables:
      shared_buffers: {choices: [4MB, 8MB, 16MB, 32MB, 64MB, 128MB], memory: 40}
      temp_buffers: {choices: [800kB, 2MB, 8MB, 32MB], memory: 10}  # fixed once a session has used a temporary table
      wal_buffers: {choices: [32kB, 64kB, 256kB, 1MB, 4MB, 16MB]}
      wal_decode_buffer_size: {choices: [64kB, 512kB, 4MB]}
      wal_log_hints: {bool: true}
      wal_consistency_checking: {choices: ["", "", "", "", "", "", "", heap2, btree, "brin,gin,gist,hash,spgist"]}
      summarize_wal: {choices: [off, off, on]}
      io_method: {choices: [sync, worker]}  # whether io_uring starts depends on the host's limits
      io_max_concurrency: {choices: [1, 4, 64]}
      io_max_combine_limit: {choices: [8kB, 128kB, 256kB]}
      huge_pages: {choices: [off, try]}
      min_dynamic_shared_memory: {choices: [0, 1MB, 16MB]}
      max_files_per_process: {choices: [100, 200, 1000]}
      max_pred_locks_per_transaction: {choices: [64, 128, 256]}
      autovacuum_freeze_max_age: {choices: [100000, 200000000]}
      autovacuum_multixact_freeze_max_age: {choices: [10000, 400000000]}
      autovacuum_worker_slots: {choices: [4, 8, 16]}
      commit_timestamp_buffers: {choices: [128kB, 1MB]}
      multixact_member_buffers: {choices: [128kB, 256kB, 1MB]}
      multixact_offset_buffers: {choices: [128kB, 1MB]}
      notify_buffers: {choices: [128kB, 1MB]}
      serializable_buffers: {choices: [128kB, 256kB, 1MB]}
      subtransaction_buffers: {choices: [128kB, 1MB]}
      transaction_buffers: {choices: [128kB, 1MB]}
      track_activity_query_size: {choices: [1kB, 4kB, 16kB]}

  # A standby needs at least what its primary and initdb had.
  - common: {tier: safe, mechanisms: startup, shared: true}
    variables:
      wal_level: {choices: [minimal, minimal, minimal, replica, replica, logical]}
      max_connections: {choices: [100, 128, 200], per_worker: 2}
      max_prepared_transactions: {choices: [16, 64], per_worker: 2}
      max_locks_per_transaction: {choices: [256, 512]}
      max_worker_processes: {choices: [8, 12, 16]}
      max_wal_senders: {choices: [10, 16]}
      max_replication_slots: {choices: [10, 16]}
      track_commit_timestamp: {bool: true}

  # Timeouts are for sessions only, which leaves Squall's own connections alone.
  - common: {tier: semantics, mechanisms: session}
    variables:
      default_transaction_isolation:
        {choices: [read committed, read committed, read uncommitted, repeatable read, serializable], pin: read committed}
      default_transaction_deferrable: {choices: [off, off, off, on], pin: off, weight: 3}
      statement_timeout: {choices: [0, 0, 0, 20ms, 200ms, 2s], pin: 0, errors: 57014}
      lock_timeout: {choices: [0, 0, 1ms, 20ms, 500ms], pin: 0, errors: [55P03, 57014]}
      temp_file_limit: {choices: [-1, -1, -1, 1MB, 64MB], pin: -1, errors: 53400, weight: 3}
      extra_float_digits: {choices: [1, 1, 3, 0], pin: 1, weight: 3}
      bytea_output: {choices: [hex, escape], pin: hex, weight: 3}
      IntervalStyle: {choices: [postgres, postgres_verbose, iso_8601], pin: postgres, weight: 3}
      transform_null_equals: {choices: [off, off, off, on], pin: off, weight: 3}
      gin_fuzzy_search_limit: {choices: [0, 0, 0, 10], pin: 0, weight: 3}
      check_function_bodies: {bool: true, weight: 3}

  - common: {tier: semantics, mechanisms: [reload, startup]}
    variables:
      deadlock_timeout: {choices: [1ms, 5ms, 10ms, 50ms], mechanisms: [session, reload, startup]}
      plan_cache_mode:
        {choices: [auto, force_generic_plan, force_custom_plan], mechanisms: [session, reload, startup], neutral: true}
      default_table_access_method: {choices: heap, mechanisms: [session, reload, startup], weight: 1}
      autovacuum: {choices: [on, on, off]}
      max_standby_streaming_delay: {choices: [0, 10ms, 100ms, 1s]}
      max_standby_archive_delay: {choices: [0, 100ms, 1s], weight: 3}
      recovery_min_apply_delay: {choices: [0, 0, 0, 1ms, 10ms]}
      old_snapshot_threshold: {choices: [-1, -1, 1min], mechanisms: startup, errors: 72000}

  - common: {tier: disruptive, mechanisms: session}
    variables:
      synchronous_commit:
        {choices: [on, on, off, off, local, remote_write, remote_apply], mechanisms: [session, reload, startup]}
      fsync: {bool: true, mechanisms: [reload, startup]}
      full_page_writes: {bool: true, mechanisms: [reload, startup]}
      default_transaction_read_only: {choices: [off, off, off, off, off, off, off, on], pin: off, errors: 25006}
      idle_in_transaction_session_timeout: {choices: [0, 0, 0, 50ms, 1s], pin: 0, errors: 25P03}
      transaction_timeout: {choices: [0, 0, 0, 200ms, 2s], pin: 0, errors: 25P04}

constraints:
  - {when: {wal_level: minimal}, needs: {max_wal_senders: 0, archive_mode: off, summarize_wal: off}, alone: true}
  - {when: {default_transaction_isolation: serializable}, alone: true}  # a standby would refuse every query
  - {when: {wal_compression: lz4, default_toast_compression: lz4}, one_build: true}
  - {when: {wal_compression: zstd}, one_build: true}

flip_groups:
  - weight: 6
    settings: {parallel_setup_cost: 0, parallel_tuple_cost: 0, min_parallel_table_scan_size: 0,
               min_parallel_index_scan_size: 0, max_parallel_workers_per_gather: 2}
  - weight: 1
    settings: {parallel_setup_cost: 0, parallel_tuple_cost: 0, min_parallel_table_scan_size: 0,
               max_parallel_workers_per_gather: 2, max_parallel_workers: 8, parallel_leader_participation: off}
  - {weight: 15, settings: {enable_hashjoin: off, enable_mergejoin: off, enable_nestloop: on}}
  - {weight: 15, settings: {enable_hashjoin: off, enable_mergejoin: on, enable_nestloop: off}}
  - {weight: 15, settings: {enable_hashjoin: on, enable_mergejoin: off, enable_nestloop: off}}
  - {weight: 10, settings: {enable_seqscan: on, enable_indexscan: off, enable_bitmapscan: off}}
  - {weight: 10, settings: {enable_seqscan: off, enable_indexscan: on, enable_bitmapscan: off}}
  - {weight: 5, settings: {enable_seqscan: off, enable_indexscan: off, enable_bitmapscan: on}}
  - {weight: 5, settings: {enable_hashagg: on, enable_sort: off, work_mem: 64kB}}
  - {weight: 1, settings: {jit: on, jit_above_cost: 0, jit_inline_above_cost: -1, jit_optimize_above_cost: -1}}
