# squall run crash --flavor mysql --with encrypted-mariadb.yaml --with replica.yaml
# The keys are public, and good only for tests.
nodes:
  primary:
    files:
      keys: |
        1;000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f
        2;202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f
config:
  plugin_load_add: file_key_management
  file_key_management_filename: "{files_dir}/keys"
  innodb_encrypt_log: on
  encrypt_binlog: on
  encrypt_tmp_files: on
