---
# raw, because a Python module takes seconds to start on an emulated host.
- name: Bring the link up
  ansible.builtin.raw: "{{ link_script | quote }}"
  register: link_result
  changed_when: link_result.stdout is search('set up|added')
