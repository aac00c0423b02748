---
# On the controller: the source as a tarball with one top folder, and the patches in their order.
kernel_build_source: "{{ undef(hint='Set kernel_build_source') }}"
kernel_build_patches: []
# On the controller: the configuration to start from ("" for tinyconfig), and the fragments to add.
kernel_build_base_config: ""
kernel_build_fragments: []
# If there are any, the base configuration keeps only these modules and those that they need.
kernel_build_modules: []
# On the controller: an existing folder that receives vmlinuz, config and, if asked for, linux-image.deb.
kernel_build_output: "{{ undef(hint='Set kernel_build_output') }}"
kernel_build_deb: false
# The machine that is to boot it, as uname -m names it: x86_64 or aarch64.
kernel_build_architecture: x86_64
# Appended to the kernel's release.
kernel_build_suffix: -iommulab

# On the build host: keeps the compiler's cache, and the tree while it is built.
kernel_build_folder: "~/.cache/iommulab/build"
# Whether the role installs the packages that the build host lacks. It never does on the controller.
kernel_build_installs_tools: "{{ ansible_connection | default('ssh') != 'local' }}"
# The Makefile and doctor read these two lines too.
kernel_build_packages: [bc, bison, ccache, flex, gcc, libc6-dev, libelf-dev, libssl-dev, make, patch, xz-utils]
kernel_build_deb_packages: [build-essential, cpio, debhelper, kmod, lz4, openssl, perl, rsync, zstd]
