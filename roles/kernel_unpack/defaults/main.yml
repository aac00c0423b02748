---
kernel_unpack_package: "{{ undef(hint='Set kernel_unpack_package') }}"
kernel_unpack_release: "{{ undef(hint='Set kernel_unpack_release') }}"
