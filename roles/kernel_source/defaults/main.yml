---
kernel_source_folder: "{{ undef(hint='Set kernel_source_folder') }}"
kernel_source_release: trixie
kernel_source_package: linux-source-6.12
