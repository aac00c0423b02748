---
argument_specs:
  main:
    short_description: Make a packaged kernel ready for a QEMU guest
    options:
      guest_kernel_folder:
        description: A folder with the kernel's linux-image.deb. It receives initrd.img and modules.img.
        type: path
        required: true
      guest_kernel_image:
        description: The folder of the image that the guest boots.
        type: path
        required: true
