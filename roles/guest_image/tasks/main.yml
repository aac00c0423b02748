---
- name: Find the Debian mirrors that this machine uses
  ansible.builtin.command:
    argv:
      - apt-get
      - indextargets
      - --format
      - deb $(REPO_URI) $(RELEASE) main
      - "Origin: Debian"
      - "Created-By: Packages"
  register: guest_image_sources
  changed_when: false
  # A machine without apt, or without this release, leaves the choice to mmdebstrap.
  failed_when: false

- name: Build the root file system
  ansible.builtin.command:
    argv: "{{ guest_image_command + guest_image_mirrors }}"
    creates: "{{ guest_image_folder }}/root.tar"
  vars:
    guest_image_mirrors: >-
      {{ guest_image_sources.stdout_lines | default([])
         | select('search', ' ' ~ guest_image_release ~ '(-security|-updates)? main$') | unique | list }}
    guest_image_command:
      - mmdebstrap
      - --variant=apt
      - --architectures=amd64
      - >-
        --include={{ (guest_image_base_packages + [guest_image_kernels[guest_image_release]]
                      + guest_image_packages) | join(',') }}
      - --dpkgopt=force-unsafe-io
      - --dpkgopt=path-exclude=/usr/share/doc/*
      - --dpkgopt=path-exclude=/usr/share/locale/*
      - --dpkgopt=path-exclude=/usr/share/man/*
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
