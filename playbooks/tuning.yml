---
- name: Prepare servers that have rebooted
  hosts: dut:generator
  gather_facts: false
  tasks:
    - name: Take the test NIC
      ansible.builtin.import_role:
        name: takeover
      when: link_nic | default('unnamed') != ''
    - name: Bring the link up
      ansible.builtin.import_role:
        name: link
        tasks_from: up
      when: link_nic | default('unnamed') != ''
    - name: Tune them
      ansible.builtin.import_role:
        name: tuning
