---
- name: Download Debian's kernel source
  hosts: localhost
  connection: local
  gather_facts: false
  roles:
    - kernel_source
