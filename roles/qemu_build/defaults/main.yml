---
# An existing folder. It receives qemu, a static program, and its firmware.
qemu_build_folder: "{{ undef(hint='Set qemu_build_folder') }}"
# The patches. They are applied in the order of their names.
qemu_build_patches: []
# The guests' architecture: x86_64 or aarch64.
qemu_build_target: x86_64
# Debian's name for the architecture on which it is to run.
qemu_build_architecture: amd64
# The Debian release whose source and compiler are used, whatever this machine runs.
qemu_build_release: trixie
qemu_build_packages:
  - dpkg-dev
  - gcc
  - libfdt-dev
  - libglib2.0-dev
  - meson
  - pkgconf
  - python3-venv
  - qemu-system-data
  - seabios
