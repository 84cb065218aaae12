- name: Check the inventory
  ansible.builtin.import_role: {name: squall_common, tasks_from: check}

- name: Install Squall
  ansible.builtin.import_role: {name: squall_common, tasks_from: install}

- name: Start the coordinator
  ansible.builtin.import_role: {name: squall_common, tasks_from: start}

- name: Wait until it listens
  ansible.builtin.wait_for:
    host: "{{ '127.0.0.1' if squall_listen_address == '0.0.0.0' else squall_listen_address }}"
    port: "{{ squall_port }}"
    timeout: 60

- name: Give each operator a key
  ansible.builtin.include_tasks: operator.yml
  loop: "{{ squall_operators }}"
  loop_control: {loop_var: squall_operator}
