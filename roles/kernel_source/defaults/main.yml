---
# An existing, empty folder. The source ends up in it as linux.tar.xz.
kernel_source_folder: "{{ undef(hint='Set kernel_source_folder') }}"
# The Debian release whose package is taken.
kernel_source_release: trixie
kernel_source_package: linux-source-6.12
