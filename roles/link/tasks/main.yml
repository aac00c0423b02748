---
# raw, because copying a file starts Python twice, and each start takes seconds on an emulated host.
- name: Install the scripts that bring the link up and put a driver on its XDP path
  ansible.builtin.raw: >-
    set -e; new=$(mktemp); trap 'rm "$new"' EXIT; printf '%s\n' {{ item.content | quote }} >"$new";
    cmp -s "$new" {{ item.path | quote }} || { install -m 755 "$new" {{ item.path | quote }}; echo installed; }
  loop:
    - path: "{{ link_script }}"
      content: "{{ lookup('ansible.builtin.template', 'link-up.j2') | trim }}"
    - path: "{{ link_script | dirname }}/iommulab-xdp-pass"
      content: "{{ lookup('ansible.builtin.file', 'xdp_pass.py') }}"
      group: dut
  loop_control:
    label: "{{ item.path }}"
  when: item.group is undefined or item.group in group_names
  register: link_installed
  changed_when: link_installed.stdout is search('installed')

- name: Run the first
  ansible.builtin.import_tasks: up.yml
