---
- name: Make a packaged kernel ready for a QEMU guest
  hosts: localhost
  connection: local
  gather_facts: false
  roles:
    - guest_kernel
