# squall run crash -i ~/mysql-8.4 --with encrypted-mysql.yaml --with replica.yaml
# The install must let each server name its own keyring: see docs/encryption.md.
nodes:
  primary:
    files:
      mysqld.my:
        in_data: true
        text: '{"components": "file://component_keyring_file"}'
      component_keyring_file.cnf:
        in_data: true
        text: '{"path": "{files_dir}/keyring", "read_only": false}'
config:
  innodb_redo_log_encrypt: on
  innodb_undo_log_encrypt: on
  binlog_encryption: on
