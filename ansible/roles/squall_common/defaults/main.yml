# docs/deployment.md explains these. squall_package, the .deb on the control machine, has no default.
squall_port: 7411
squall_listen_address: 0.0.0.0
squall_coordinator_host: "{{ groups.squall_coordinator[0] }}"
squall_coordinator_address: "{{ hostvars[squall_coordinator_host].ansible_host | default(squall_coordinator_host) }}"
squall_coordinator_options: []
squall_operators: [operator]
squall_key_folder: "{{ inventory_dir }}/keys"

squall_installs: []
squall_agent_options: []
squall_drain_first: false
squall_drain_timeout: 3600

squall_delete_results: false
