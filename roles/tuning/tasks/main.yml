---
- name: Tune the host
  iommulab_tune:
    choices: "{{ tuning_choices }}"
    finder: "{{ host_modules_nic_finder }}"
    required: "{{ tuning_required }}"
