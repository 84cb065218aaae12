squall_url: tcp://{{ squall_coordinator_address }}:{{ squall_port }}
squall_results: /var/lib/squall-coordinator
squall_package_checksum: "{{ squall_package_file.stat.checksum }}"
