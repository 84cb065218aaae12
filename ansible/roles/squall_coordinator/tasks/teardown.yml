- name: Remove the service
  ansible.builtin.import_role: {name: squall_common, tasks_from: teardown}
  vars:
    squall_keep_data: "{{ not squall_delete_results | bool }}"
