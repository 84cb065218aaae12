# Each build gets a folder of its own, and a link names the current one. So no trial sees half a build.
- name: Read the tarball of {{ squall_install.name }}
  ansible.builtin.stat: {path: "{{ squall_install.tarball }}", checksum_algorithm: sha256, follow: true}
  delegate_to: localhost
  become: false
  register: squall_tarball
  failed_when: not squall_tarball.stat.exists

- name: Read which build is current
  ansible.builtin.stat: {path: "/opt/squall/{{ squall_install.name }}"}
  register: squall_link

- name: Put the new build in place
  when: not (squall_link.stat.lnk_target | default('')).startswith(squall_build)
  vars:
    squall_build: /opt/squall/.builds/{{ squall_install.name }}/{{ squall_tarball.stat.checksum[:16] }}
  block:
    - name: Make the build's folder
      ansible.builtin.file: {path: "{{ squall_build }}", state: directory, mode: "0755"}

    - name: Unpack the build
      ansible.builtin.unarchive:
        src: "{{ squall_install.tarball }}"
        dest: "{{ squall_build }}"
        owner: root
        group: root
        mode: u=rwX,go=rX

    - name: Find the server in it
      ansible.builtin.find:
        paths: "{{ squall_build }}"
        recurse: true
        patterns: [postgres, mysqld, mariadbd]
      register: squall_found

    - name: Link to the folder above its bin
      ansible.builtin.file:
        src: "{{ squall_found.files | map(attribute='path') | select('search', '/s?bin/[^/]+$') | first | dirname | dirname }}"
        dest: /opt/squall/{{ squall_install.name }}
        state: link

    - name: Find older builds
      ansible.builtin.find: {paths: "{{ squall_build | dirname }}", file_type: directory}
      register: squall_builds

    - name: Remove all but this one and the one that trials may still use
      ansible.builtin.file: {path: "{{ item }}", state: absent}
      loop: "{{ squall_builds.files | map(attribute='path') }}"
      when: item != squall_build and not (squall_link.stat.lnk_target | default('')).startswith(item)
