---
argument_specs:
  main:
    short_description: Build the patched QEMU
    options:
      qemu_build_folder:
        description: An existing folder. It receives qemu, a static program, and its firmware.
        type: path
        required: true
      qemu_build_patches:
        description: The patches. They are applied in the order of their names.
        type: list
        elements: path
        default: []
      qemu_build_target:
        description: The guests' architecture.
        type: str
        choices: [x86_64, aarch64]
        default: x86_64
      qemu_build_architecture:
        description: Debian's name for the architecture on which it is to run.
        type: str
        default: amd64
      qemu_build_release:
        description: The Debian release whose source and compiler are used, whatever this machine runs.
        type: str
        default: trixie
      qemu_build_packages:
        description: The packages that the build needs.
        type: list
        elements: str
