---
- name: Choose the mirrors
  ansible.builtin.include_role:
    name: debian_mirrors
  vars:
    debian_mirrors_release: "{{ guest_image_release }}"

# Debian 12 has netperf in non-free.
- name: Build the root file system
  ansible.builtin.command:
    argv: "{{ guest_image_command + debian_mirrors_found | map('regex_replace', '$', ' non-free') | list }}"
    creates: "{{ guest_image_folder }}/root.tar"
  vars:
    guest_image_command:
      - mmdebstrap
      - --variant=apt
      - --architectures={{ guest_image_architecture }}
      - --components=main,non-free
      - >-
        --include={{ (guest_image_base_packages + [guest_image_kernels[guest_image_release]]
                      + (guest_image_xen_packages if guest_image_architecture == 'amd64' else [])
                      + guest_image_packages) | join(',') }}
      - --dpkgopt=force-unsafe-io
      - --dpkgopt=path-exclude=/usr/share/doc/*
      - --dpkgopt=path-exclude=/usr/share/locale/*
      - --dpkgopt=path-exclude=/usr/share/man/*
      - --dpkgopt=path-exclude=/usr/lib/*/librte_*.a
      - --customize-hook=upload {{ (role_path ~ '/files/init') | quote }} /sbin/iommulab-init
      - --customize-hook=upload {{ (role_path ~ '/files/finish') | quote }} /finish
      - --customize-hook=chroot "$1" sh /finish
      - "{{ guest_image_release }}"
      - "{{ guest_image_folder }}/root.tar"

- name: Pack it into a disk image
  ansible.builtin.command:
    argv: [fakeroot, sh, "{{ role_path }}/files/pack", "{{ guest_image_size }}"]
    chdir: "{{ guest_image_folder }}"
    creates: "{{ guest_image_folder }}/root.img"
