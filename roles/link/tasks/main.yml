---
- name: Install the script that brings the link up
  ansible.builtin.template:
    src: link-up.j2
    dest: "{{ link_script }}"
    mode: "0755"

- name: Install the script that puts a driver on its XDP path
  ansible.builtin.copy:
    src: xdp_pass.py
    dest: "{{ link_script | dirname }}/iommulab-xdp-pass"
    mode: "0755"
  when: "'dut' in group_names"

- name: Run it
  ansible.builtin.import_tasks: up.yml
