---
- name: Prepare the DUT and the generator
  hosts: dut:generator
  gather_facts: false
  any_errors_fatal: true
  roles:
    - tools
    - link
