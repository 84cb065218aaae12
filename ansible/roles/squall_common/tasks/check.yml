- name: Read the package
  ansible.builtin.stat:
    path: "{{ squall_package }}"
    checksum_algorithm: sha256
    follow: true
  delegate_to: localhost
  become: false
  register: squall_package_file

- name: Check the inventory
  ansible.builtin.assert:
    that:
      - squall_package_file.stat.exists
      - groups.squall_coordinator | default([]) | length == 1
    fail_msg: squall_package must name a .deb on this machine, and squall_coordinator must hold one host
    quiet: true
