---
- name: Put back what the journal holds
  iommulab_restore:
    finder: "{{ host_modules_nic_finder }}"
