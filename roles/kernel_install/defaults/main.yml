---
kernel_install_package: "{{ undef(hint='Set kernel_install_package') }}"
