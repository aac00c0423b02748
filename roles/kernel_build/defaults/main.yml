---
kernel_build_source: "{{ undef(hint='Set kernel_build_source') }}"
kernel_build_patches: []
kernel_build_base_config: ""
kernel_build_fragments: []
kernel_build_modules: []
kernel_build_output: "{{ undef(hint='Set kernel_build_output') }}"
kernel_build_deb: false
kernel_build_architecture: x86_64
kernel_build_suffix: -iommulab
kernel_build_folder: "~/.cache/iommulab/build"
kernel_build_installs_tools: "{{ ansible_connection | default('ssh') != 'local' }}"
# The Makefile and doctor read these two lines too.
kernel_build_packages: [bc, bison, ccache, flex, gcc, libc6-dev, libelf-dev, libssl-dev, make, patch, xz-utils]
kernel_build_deb_packages: [build-essential, cpio, debhelper, kmod, lz4, openssl, perl, rsync, zstd]
