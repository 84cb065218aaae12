- name: Remove the service
  ansible.builtin.import_role: {name: squall_common, tasks_from: teardown}
  vars:
    squall_keep_data: false

- name: Remove the key and the server builds
  ansible.builtin.file: {path: "{{ item }}", state: absent}
  loop: [/etc/squall/agent.key, /opt/squall, /etc/postgresql-common/createcluster.d/squall.conf]
