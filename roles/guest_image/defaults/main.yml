---
# An existing folder that receives root.img, vmlinuz, initrd.img and, on amd64, xen.
guest_image_folder: "{{ undef(hint='Set guest_image_folder') }}"
# The Debian release: a key of guest_image_kernels.
guest_image_release: trixie
# Packages beyond those that a guest needs to boot and be controlled.
guest_image_packages: []
guest_image_size: 4G
# Debian's name for the guests' architecture. Another than the controller's own needs qemu-user-static.
guest_image_architecture: amd64

# Linux 6.12 LTS, as each release names it.
guest_image_kernels:
  bookworm: linux-image-6.12-{{ guest_image_architecture }}
  trixie: linux-image-{{ guest_image_architecture }}
guest_image_xen_versions:
  bookworm: "4.17"
  trixie: "4.20"
guest_image_base_packages:
  - kmod
  - linux-perf
  - mount
  - openssh-server
  - python3
  - tiny-initramfs
  - xz-utils
# Only on amd64.
guest_image_xen_packages:
  - xen-hypervisor-{{ guest_image_xen_versions[guest_image_release] }}-amd64
  - xen-utils-{{ guest_image_xen_versions[guest_image_release] }}
