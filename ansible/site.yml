# Takes Debian hosts to a running farm. A second run changes nothing.
- name: Set up the coordinator
  hosts: squall_coordinator
  become: true
  any_errors_fatal: true
  roles: [squall_coordinator]

- name: Set up the agents
  hosts: squall_agents
  become: true
  roles: [squall_agent]
