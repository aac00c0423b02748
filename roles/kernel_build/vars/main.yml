---
kernel_build_targets:
  x86_64:
    arch: x86_64
    image: arch/x86/boot/bzImage
    compiler_prefix: ""
    packages: []
  aarch64:
    arch: arm64
    image: arch/arm64/boot/Image
    # Debian's and Ubuntu's compiler has this name on Arm too.
    compiler_prefix: aarch64-linux-gnu-
    packages: [gcc-aarch64-linux-gnu]
kernel_build_target: "{{ kernel_build_targets[kernel_build_architecture] }}"
