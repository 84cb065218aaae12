# Copy this file, and name your hosts. A host may be in both groups.
all:
  vars:
    squall_package: /home/me/squall/build/squall_0.1.0_amd64.deb
    squall_installs:
      - name: pg15
        packages: [postgresql-15]
        path: /usr/lib/postgresql/15
      - name: patched
        tarball: /home/me/postgresql-patched.tar.gz
  children:
    squall_coordinator:
      hosts:
        farm.example.org:
    squall_agents:
      hosts:
        worker1.example.org:
        worker2.example.org:
          squall_agent_options: [--slots, "8"]
