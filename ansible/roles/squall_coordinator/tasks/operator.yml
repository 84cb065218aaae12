- name: Make the folder for keys on this machine
  ansible.builtin.file: {path: "{{ squall_key_folder }}", state: directory, mode: "0700"}
  delegate_to: localhost
  become: false

- name: Get the operator's key
  ansible.builtin.import_role: {name: squall_common, tasks_from: grant}
  vars:
    squall_key_name: "{{ squall_operator }}"
    squall_key_role: operator
    squall_key_file: "{{ squall_key_folder }}/{{ squall_operator }}.key"
    squall_key_text: "{{ lookup('file', squall_key_file) if squall_key_file is file else '' }}"

- name: Save the operator's key on this machine
  ansible.builtin.copy:
    content: "{{ squall_grant.stdout }}\n"
    dest: "{{ squall_key_folder }}/{{ squall_operator }}.key"
    mode: "0600"
  delegate_to: localhost
  become: false
  when: squall_grant is not skipped
  no_log: true
