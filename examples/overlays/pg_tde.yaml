# squall run crash -i ~/pg-tde --with pg_tde.yaml --with replica.yaml
config:
  shared_preload_libraries: pg_tde
  default_table_access_method: tde_heap
  pg_tde.wal_encrypt: on
nodes:
  primary:
    # Neither works before there is a key.
    setup_config: {default_table_access_method: heap, pg_tde.wal_encrypt: off}
    setup: |
      CREATE EXTENSION pg_tde;
      SELECT pg_tde_add_global_key_provider_file('ring', '../files/keyring');
      SELECT pg_tde_create_key_using_global_key_provider('first', 'ring');
      SELECT pg_tde_set_server_key_using_global_key_provider('first', 'ring');
      SELECT pg_tde_set_default_key_using_global_key_provider('first', 'ring');
setup: |
  CREATE TABLE sealed_canary (secret text PRIMARY KEY);
  INSERT INTO sealed_canary VALUES ('squall-plaintext-marker');
