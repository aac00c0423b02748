---
# The apt module would need python3-apt and a mirror even when nothing is missing; guests have neither.
- name: List the installed packages
  ansible.builtin.raw: dpkg-query --show --showformat='${Package} ${db:Status-Status}\n'
  register: tools_installed
  changed_when: false
  check_mode: false

- name: Keep their names
  ansible.builtin.set_fact:
    tools_present: "{{ tools_installed.stdout_lines | select('search', ' installed$') | map('split') | map('first') }}"

- name: Install the missing packages
  vars:
    tools_missing: "{{ (tools_packages + tools_extra_packages) | difference(tools_present) }}"
  when: tools_missing | length > 0
  block:
    - name: Install them
      ansible.builtin.apt:
        name: "{{ tools_missing }}"
        install_recommends: false
        update_cache: true
        lock_timeout: 1800 # a new machine may be upgrading itself
        # Debian's iperf and its like would otherwise start a server.
        policy_rc_d: 101
    - name: Keep the next boot from starting a memcached that we installed
      ansible.builtin.file:
        path: /etc/systemd/system/multi-user.target.wants/memcached.service
        state: absent
      when: "'memcached' in tools_missing"

# A workload's %require tells of one that could not be installed.
- name: Install those of the workloads' packages that this host can take
  vars:
    tools_optional: "{{ tools_workload_packages | reject('in', tools_present + tools_extra_packages) }}"
  ansible.builtin.command:
    argv: "{{ ['bash', '-c', lookup('file', 'install-optional'), 'install-optional'] + tools_optional }}"
  register: tools_added
  changed_when: "'added ' in tools_added.stdout"
  when: tools_installs_workloads | default(false) and tools_optional | length > 0

- name: Copy the user's own programs
  ansible.builtin.copy:
    src: "{{ item }}"
    dest: /usr/local/bin/{{ item | basename }}
    mode: "0755"
  loop: "{{ tools_programs | default([]) }}"
