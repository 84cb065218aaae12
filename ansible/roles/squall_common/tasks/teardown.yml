# Removes `squall_service`, its data unless `squall_keep_data`, and the package if no other service needs it.
- name: Look for the unit
  ansible.builtin.stat: {path: "/etc/systemd/system/{{ squall_service }}.service"}
  register: squall_unit_file

- name: Stop the service
  ansible.builtin.systemd: {name: "{{ squall_service }}", state: stopped, enabled: false}
  when: squall_unit_file.stat.exists

- name: Remove the unit
  ansible.builtin.file: {path: "/etc/systemd/system/{{ squall_service }}.service", state: absent}

- name: Have systemd forget it
  ansible.builtin.systemd: {daemon_reload: true}

- name: Remove the data and the user
  when: not squall_keep_data | bool
  block:
    - name: Remove the data
      ansible.builtin.file: {path: "{{ item }}/{{ squall_service }}", state: absent}
      loop: [/var/lib, /var/cache]

    - name: Remove the user
      ansible.builtin.user: {name: "{{ squall_service }}", state: absent}

- name: Look for another service
  ansible.builtin.find: {paths: /etc/systemd/system, patterns: [squall-agent.service, squall-coordinator.service]}
  register: squall_units

- name: Remove what the services share
  when: squall_units.matched == 0
  block:
    - name: Remove the package
      ansible.builtin.apt: {name: squall, state: absent, purge: true}

    - name: Remove the files
      ansible.builtin.file: {path: "{{ item }}", state: absent}
      loop: [/etc/squall, /var/cache/squall.deb]
