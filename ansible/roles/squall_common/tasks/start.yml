# The unit holds the checksums of what it runs, so a change of any of them restarts it.
- name: Write the unit
  ansible.builtin.template:
    src: "{{ squall_service }}.service.j2"
    dest: /etc/systemd/system/{{ squall_service }}.service
    mode: "0644"
  register: squall_unit

- name: Run the service
  ansible.builtin.systemd:
    name: "{{ squall_service }}"
    enabled: true
    daemon_reload: true
    state: "{{ 'restarted' if squall_unit.changed or squall_restart | default(false) else 'started' }}"
