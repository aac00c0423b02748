---
- name: Prepare the DUT and any generator
  hosts: dut:generator
  gather_facts: false
  any_errors_fatal: true
  roles:
    - tools
    - role: link
      when: link_nic != ''
