---
- name: Build a kernel
  hosts: "{{ kernel_builder | default('localhost') }}"
  gather_facts: false
  roles:
    - kernel_build
