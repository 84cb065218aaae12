# What the catalogs leave out on purpose, and why. `squall vars --unclassified` lists these apart from the rest.
postgres:
  paths, commands and libraries:
    [archive_*, "*_command", "*_file", "*_directory", "*_path", "*_libraries", "*_tablespace", "*_tablespaces",
     jit_provider, extension_destdir, file_copy_method]
  network and access:
    [ssl*, tcp_*, unix_socket_*, bonjour*, krb_*, gss_*, listen_addresses, port, authentication_timeout, "*_auth_delay",
     "*password*", scram_iterations, db_user_namespace, "*reserved_connections", createrole_self_grant, row_security,
     lo_compat_privileges, restrict_nonsystem_relation_kind, allow_*, idle_session_timeout]
  logs and tracing:
    [log_*, logging_collector, syslog_*, event_source, trace_*, debug_pretty_print, debug_print_*, backtrace_functions,
     client_min_messages, "*_warning", icu_validation_level, jit_debugging_support, jit_dump_bitcode,
     jit_profiling_support, application_name, cluster_name]
  what Squall's steps and checks rely on:
    [hot_standby, primary_*, recovery_target*, synchronous_standby_names, synchronized_standby_slots,
     sync_replication_slots, wal_keep_*, wal_summary_keep_time, max_slot_wal_keep_size, idle_replication_slot_timeout,
     wal_receiver_create_temp_slot, max_logical_replication_workers, max_active_replication_origins,
     restart_after_crash, send_abort_for_*, exit_on_error, track_activities, track_counts, update_process_title,
     "*shared_memory_type", session_replication_role, event_triggers, transaction_isolation, transaction_read_only,
     transaction_deferrable]
  the meaning of SQL text:
    [array_nulls, backslash_quote, standard_conforming_strings, quote_all_identifiers, client_encoding, datestyle,
     timezone*, lc_*, default_text_search_config, xml*]
  hides damage, crawls or depends on the host:
    [ignore_*, zero_damaged_pages, data_sync_retry, debug_discard_caches, debug_io_direct, huge_page_size,
     composite_type_mismatch, max_stack_depth, max_notify_queue_pages, recovery_init_sync_method]

mysql:
  paths, commands and plugins:
    ["*dir", "*_dirs", "*_directories", "*_directory", "*_file", "*_filename", "*_path", "*_basename", "*_bin_index", relay_log,
     relay_log_index, init_*, plugin_*, keyring_*, secure_file_priv, socket]
  network and access:
    [ssl_*, tls_*, admin_*, mysqlx*, wsrep_*, group_replication_*, "*password*", "*sha2*", "*_roles*", "*auth*", "*proxy*",
     net_*, tcp_*, "*port", bind_address, back_log, host*, connect_timeout, "*wait_timeout", interactive_timeout,
     "*connections", max_connect_errors, offline_mode, require_secure_transport, skip_*, local_infile, report_*,
     "*max_allowed_packet", protocol_*, thread_handling, thread_pool_*, persist*, partial_revokes, auto_generate_certs,
     automatic_sp_privileges, create_admin_listener_thread, allow_suspicious_udfs, secure_timestamp, session_track_*]
  logs, tracing and monitoring:
    [log_*, general_log, slow_*, long_query_time, min_examined_row_limit, performance_schema_*, optimizer_trace*,
     profiling*, innodb_monitor_*, innodb_print_*, innodb_status_output*, innodb_cmp_per_index_enabled,
     innodb_deadlock_report, innodb_buf_dump_status_frequency, "*core_file", "*core_dump", explain_*, end_markers_in_json,
     max_digest_length, max_error_count, sql_notes, sql_warnings, sql_log_off, note_verbosity, show_*, userstat,
     print_identified_with_as_hex, progress_report_time, sql_quote_show_create, terminology_use_previous, debug_*,
     "*connection_memory*", information_schema_stats_expiry]
  facts about the build or the host:
    [have_*, version*, "*_version", build_id, license, large_*, locked_in_memory, lower_case_*, system_time_zone,
     open_files_limit, thread_stack, server_memory, container_aware, innodb_numa_interleave, innodb_use_native_aio,
     innodb_linux_aio, innodb_use_atomic_writes, innodb_dedicated_server, innodb_page_size, innodb_undo_tablespaces,
     innodb_log_file_buffering, innodb_log_file_mmap, innodb_buffer_pool_size_*]
  what Squall's steps and checks rely on:
    [autocommit, completion_type, server_*, gtid_*, enforce_gtid_consistency, sql_log_bin, binlog_format, "*expire_logs*",
     binlog_error_action, binlog_gtid_simple_recovery, binlog_alter_two_phase, replica_*, slave_*, replicate_*,
     replication_*, rpl_*, relay_log_*, "*_info", "*_repository", "*_skip_counter", binlog_do_db, binlog_ignore_db,
     rbr_exec_mode, transaction_write_set_extraction, xa_detach_on_prepare, "*encrypt*", sql_select_limit,
     sql_safe_updates, sql_big_selects, max_join_size, "*_read_only", query_cache_*, innodb_deadlock_detect,
     event_scheduler, idle_*, read_binlog_speed_limit]
  the meaning of SQL text, or which tables are valid:
    [character_set_*, "*collation*", lc_*, time_zone, "*_format", div_precision_increment, default_regex_flags, old*, new,
     auto_increment_*, sql_auto_is_null, sql_if_exists, sql_*primary_key, explicit_defaults_for_timestamp,
     "*storage_engine*", "*secondary_engine*", alter_algorithm, check_constraint_checks, standard_compliant_cte,
     system_versioning_*, updatable_views_with_limit, restrict_fk_on_non_standard_key, avoid_temporal_upgrade,
     innodb_file_per_table, innodb_force_primary_key, innodb_instant_alter_column_allowed, innodb_native_foreign_keys,
     innodb_read_only_compressed, innodb_compression_algorithm, innodb_compression_default]
  limits that only make statements fail:
    [cte_max_recursion_depth, max_recursive_iterations, max_sp_recursion_depth, max_prepared_stmt_count, regexp_*,
     max_binlog_*cache_size, max_points_in_geometry, max_session_mem_used, parser_max_mem_size, tmp_disk_table_size]
  throttles that stall statements for minutes:
    [innodb_flush_sync]
  parts that the workload does not use:
    [myisam_*, aria_*, key_*, "*delayed*", delay_key_write, concurrent_insert, low_priority_updates, max_write_lock_count,
     preload_buffer_size, keep_files_on_create, deadlock_*, flush, flush_time, ft_*, innodb_ft_*, ngram_token_size,
     innodb_optimize_fulltext_only, innodb_api_*, innodb_defragment*, select_into_*, column_compression_zlib_*]
  commands, and ways to hide damage:
    ["*_now", "*_abort", innodb_max_purge_lag_wait, innodb_force_*, innodb_log_checksums, ignore_*, sync_frm,
     innodb_fatal_semaphore_wait_threshold]
  deprecated, or of little effect:
    ["*_prealloc_size", metadata_locks_*, max_tmp_tables, tmp_memory_table_size, temptable_use_mmap, innodb_log_files_in_group,
     innodb_lru_flush_size, innodb_doublewrite_batch_size, innodb_prefix_index_cluster_optimization,
     innodb_*_delay, binlog_max_flush_queue_time, binlog_optimize_thread_scheduling, binlog_file_cache_size,
     binlog_direct_non_transactional_updates, stored_program_definition_cache, table_open_cache_triggers,
     analyze_max_length, optimizer_adjust_secondary_key_costs]
