---
- name: Install a kernel on the DUT
  hosts: dut
  gather_facts: false
  roles:
    - kernel_install
