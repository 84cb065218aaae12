- name: Check the inventory
  ansible.builtin.import_role: {name: squall_common, tasks_from: check}

- name: Check the server builds
  ansible.builtin.assert:
    that:
      - item.name is match('^[A-Za-z0-9][A-Za-z0-9_.-]*$')
      - (item.path is defined) != (item.tarball is defined)
    fail_msg: each of squall_installs needs a plain name, and either a path or a tarball
    quiet: true
  loop: "{{ squall_installs or [{'name': ''}] }}"

- name: Let the agent finish its trials
  ansible.builtin.import_tasks: drain.yml
  when: squall_drain_first | bool

- name: Install Squall
  ansible.builtin.import_role: {name: squall_common, tasks_from: install}

- name: Install the server builds
  ansible.builtin.import_tasks: servers.yml

- name: Read the agent's key
  ansible.builtin.command: grep ^coordinator= /etc/squall/agent.key
  register: squall_agent_key
  changed_when: false
  failed_when: false
  check_mode: false

- name: Get the agent's key
  ansible.builtin.import_role: {name: squall_common, tasks_from: grant}
  vars:
    squall_key_name: "{{ inventory_hostname }}"
    squall_key_role: agent
    squall_key_text: "{{ squall_agent_key.stdout }}"

- name: Save the agent's key
  ansible.builtin.copy:
    content: "{{ squall_grant.stdout }}\n"
    dest: /etc/squall/agent.key
    owner: squall-agent
    group: squall-agent
    mode: "0600"
  when: squall_grant is not skipped
  no_log: true

- name: Start the agent
  ansible.builtin.import_role: {name: squall_common, tasks_from: start}
  vars:
    squall_restart: "{{ squall_grant.changed }}"
