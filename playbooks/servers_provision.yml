---
- name: Prepare the servers, so that all but the packages can be undone
  hosts: dut:generator
  gather_facts: false
  any_errors_fatal: true
  roles:
    - role: tools
      tools_installs_workloads: true
    - journal
    - role: takeover
      when: link_nic != ''
    - role: link
      when: link_nic != ''
    - tuning
