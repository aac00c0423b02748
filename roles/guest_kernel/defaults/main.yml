---
# A folder with a kernel's linux-image.deb. It receives initrd.img and modules.img.
guest_kernel_folder: "{{ undef(hint='Set guest_kernel_folder') }}"
# The folder of the image that the guest boots.
guest_kernel_image: "{{ undef(hint='Set guest_kernel_image') }}"
