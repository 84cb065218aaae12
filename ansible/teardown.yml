# Removes what site.yml set up, but for distribution packages. The coordinator's folder, which holds the results, stays
# unless squall_delete_results is true.
- name: Remove the agents
  hosts: squall_agents
  become: true
  tasks:
    - name: Remove the agent
      ansible.builtin.import_role: {name: squall_agent, tasks_from: teardown}

- name: Remove the coordinator
  hosts: squall_coordinator
  become: true
  tasks:
    - name: Remove the coordinator
      ansible.builtin.import_role: {name: squall_coordinator, tasks_from: teardown}
