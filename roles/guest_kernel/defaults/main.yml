---
guest_kernel_folder: "{{ undef(hint='Set guest_kernel_folder') }}"
guest_kernel_image: "{{ undef(hint='Set guest_kernel_image') }}"
