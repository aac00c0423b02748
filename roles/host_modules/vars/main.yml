---
host_modules_nic_finder: "{{ lookup('ansible.builtin.file', role_path ~ '/../host_modules/files/find-nic') }}"
