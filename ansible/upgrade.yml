# Brings a running farm to a new package or new server builds, and cuts no trial short. The coordinator goes last, so
# that every agent can deliver its trials even if the two versions refuse each other.
- name: Upgrade the agents, a few at a time
  hosts: squall_agents
  become: true
  serial: "{{ squall_upgrade_batch | default('25%') }}"
  max_fail_percentage: 0
  roles:
    - role: squall_agent
      squall_drain_first: true

- name: Upgrade the coordinator
  hosts: squall_coordinator
  become: true
  roles: [squall_coordinator]
