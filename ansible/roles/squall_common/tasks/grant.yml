# Gives `squall_key_name` a key of `squall_key_role` in `squall_grant.stdout`, unless `squall_key_text` is already one
# from this coordinator. A key that was revoked stays revoked until its file is deleted.
- name: Read the coordinator's public key
  ansible.builtin.command: grep ^coordinator= {{ squall_results }}/coordinator.key
  delegate_to: "{{ squall_coordinator_host }}"
  register: squall_public_key
  changed_when: false
  check_mode: false

- name: Grant a key to {{ squall_key_name }}
  ansible.builtin.shell: |
    runuser -u squall-coordinator -- squall revoke --dir {{ squall_results }} {{ squall_key_name | quote }} >/dev/null 2>&1
    runuser -u squall-coordinator -- squall grant --dir {{ squall_results }} --role {{ squall_key_role }} \
      {{ squall_key_name | quote }}
  delegate_to: "{{ squall_coordinator_host }}"
  when: squall_public_key.stdout not in squall_key_text
  register: squall_grant
  changed_when: true
  no_log: true
