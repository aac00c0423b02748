---
- name: Take the test NIC for the campaign
  iommulab_take_nic:
    finder: "{{ host_modules_nic_finder }}"
    passthrough: "{{ takeover_passthrough }}"
