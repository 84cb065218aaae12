- name: Install the distribution's packages
  when: squall_server_packages | length > 0
  vars:
    squall_server_packages: "{{ squall_installs | selectattr('packages', 'defined') | map(attribute='packages') | flatten }}"
  block:
    - name: Make PostgreSQL's folder for settings
      ansible.builtin.file: {path: /etc/postgresql-common/createcluster.d, state: directory, mode: "0755"}

    - name: Keep PostgreSQL's packages from making a cluster
      ansible.builtin.copy:
        content: "create_main_cluster = false\n"
        dest: /etc/postgresql-common/createcluster.d/squall.conf
        mode: "0644"

    - name: Refresh the package lists
      ansible.builtin.apt: {update_cache: true, cache_valid_time: 3600}
      changed_when: false

    - name: Install the packages
      ansible.builtin.apt: {name: "{{ squall_server_packages }}", install_recommends: false}

- name: Unpack the tarballs
  ansible.builtin.include_tasks: tarball.yml
  loop: "{{ squall_installs | selectattr('tarball', 'defined') }}"
  loop_control: {loop_var: squall_install}
