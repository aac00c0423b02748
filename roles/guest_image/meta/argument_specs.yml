---
argument_specs:
  main:
    short_description: Build the Debian image that the QEMU guests boot
    options:
      guest_image_folder:
        description: An existing folder that receives root.img, vmlinuz, initrd.img and, on amd64, xen.
        type: path
        required: true
      guest_image_release:
        description: The Debian release, which is a key of guest_image_kernels.
        type: str
        default: trixie
      guest_image_packages:
        description: Packages beyond those that a guest needs to boot and be controlled.
        type: list
        elements: str
        default: []
      guest_image_size:
        description: The size of the disk.
        type: str
        default: 4G
      guest_image_architecture:
        description: Debian's name for the guests' architecture. A foreign one needs qemu-user-static.
        type: str
        default: amd64
      guest_image_kernels:
        description: The kernel's package in each release.
        type: dict
      guest_image_xen_versions:
        description: Xen's version in each release.
        type: dict
      guest_image_base_packages:
        description: What a guest needs to boot and be controlled.
        type: list
        elements: str
      guest_image_xen_packages:
        description: Xen and its tools, which only amd64 gets.
        type: list
        elements: str
