# Installs the package, and makes the user of `squall_service`.
- name: Make the configuration folder
  ansible.builtin.file: {path: /etc/squall, state: directory, mode: "0755"}

# Two builds can have one version, so the checksum decides.
- name: Look for this very package
  ansible.builtin.shell: test -x /usr/bin/squall && cat /etc/squall/package.sha256
  register: squall_installed
  changed_when: false
  failed_when: false
  check_mode: false

- name: Install the package
  when: squall_installed.stdout != squall_package_checksum
  block:
    - name: Copy the package
      ansible.builtin.copy: {src: "{{ squall_package }}", dest: /var/cache/squall.deb, mode: "0644"}

    - name: Refresh the package lists
      ansible.builtin.apt: {update_cache: true}

    # The apt module would pass over a package of the version that is installed.
    - name: Unpack the package
      ansible.builtin.command: >-
        env DEBIAN_FRONTEND=noninteractive apt-get install --yes --reinstall --allow-downgrades
        --no-install-recommends -o DPkg::Lock::Timeout=300 /var/cache/squall.deb
      changed_when: true

    - name: Record the checksum
      ansible.builtin.copy: {content: "{{ squall_package_checksum }}", dest: /etc/squall/package.sha256, mode: "0644"}

# Trials run SQL as a database's superuser, so an agent must not share the coordinator's user.
- name: Make the user
  ansible.builtin.user:
    name: "{{ squall_service }}"
    system: true
    shell: /usr/sbin/nologin
    home: /var/lib/{{ squall_service }}
    create_home: false

- name: Make the user's folder
  ansible.builtin.file:
    path: /var/lib/{{ squall_service }}
    state: directory
    owner: "{{ squall_service }}"
    group: "{{ squall_service }}"
    mode: "0750"
