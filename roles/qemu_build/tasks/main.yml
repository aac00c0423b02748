---
- name: Choose the mirrors
  ansible.builtin.include_role:
    name: debian_mirrors
  vars:
    debian_mirrors_release: "{{ qemu_build_release }}"

# In a root file system that is thrown away, so this machine needs none of QEMU's build tools.
- name: Build Debian's QEMU with the patches
  ansible.builtin.command:
    argv: "{{ qemu_build_command + debian_mirrors_found }}"
    creates: "{{ qemu_build_folder }}/qemu"
  vars:
    qemu_build_inputs: "{{ [role_path ~ '/files/prepare', role_path ~ '/files/compile'] + qemu_build_patches }}"
    qemu_build_command:
      - mmdebstrap
      - --variant=apt
      - --architectures={{ qemu_build_architecture }}
      - --include={{ qemu_build_packages | join(',') }}
      - --dpkgopt=force-unsafe-io
      - --customize-hook=mkdir "$1/build"
      - --customize-hook=copy-in {{ qemu_build_inputs | map('quote') | join(' ') }} /build
      - --customize-hook=chroot "$1" sh -c 'sh /build/prepare && cd /build/qemu && sh ../compile {{ qemu_build_target }}'
      - --customize-hook=sync-out /build/built {{ qemu_build_folder | quote }}
      - "{{ qemu_build_release }}"
      - /dev/null
