---
- name: Install the script that brings the link up
  ansible.builtin.template:
    src: link-up.j2
    dest: "{{ link_script }}"
    mode: "0755"

# raw, because a Python module takes seconds to start on an emulated host.
- name: Bring the link up
  ansible.builtin.raw: "{{ link_script | quote }}"
  register: link_result
  changed_when: link_result.stdout is search('set up|added')
