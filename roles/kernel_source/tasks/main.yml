---
- name: Choose the mirrors
  ansible.builtin.include_role:
    name: debian_mirrors
  vars:
    debian_mirrors_release: "{{ kernel_source_release }}"

# mmdebstrap checks Debian's signatures on Ubuntu too. This variant unpacks packages and runs none of their scripts.
- name: Download Debian's source package
  ansible.builtin.command:
    argv: "{{ kernel_source_command + debian_mirrors_found }}"
    creates: "{{ kernel_source_folder }}/linux.tar.xz"
  vars:
    kernel_source_command:
      - mmdebstrap
      - --variant=extract
      - --architectures=amd64
      - --include={{ kernel_source_package }}
      - --extract-hook=download /usr/src/{{ kernel_source_package }}.tar.xz {{ (kernel_source_folder ~ '/linux.tar.xz') | quote }}
      - "{{ kernel_source_release }}"
      - /dev/null
