---
- name: Record the host as it is
  iommulab_begin:
    owner: "{{ journal_owner }}"
    nic: "{{ journal_nic }}"
    finder: "{{ host_modules_nic_finder }}"
    paths: "{{ journal_paths }}"
    devices: "{{ journal_devices }}"
