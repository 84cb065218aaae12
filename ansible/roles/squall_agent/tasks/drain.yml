- name: Ask the agent to take no more work
  ansible.builtin.command: systemctl kill --kill-who=main --signal=USR1 squall-agent
  register: squall_drain
  changed_when: squall_drain.rc == 0
  failed_when: false

- name: Wait for the agent to exit
  ansible.builtin.systemd: {name: squall-agent, enabled: true}
  register: squall_agent_unit
  when: squall_drain.rc == 0
  until: squall_agent_unit.status.MainPID == '0'
  retries: "{{ squall_drain_timeout | int // 2 }}"
  delay: 2
