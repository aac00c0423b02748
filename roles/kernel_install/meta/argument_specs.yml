---
argument_specs:
  main:
    short_description: Install a kernel's package for good
    description: The role reboots nothing, but the package's hooks rewrite GRUB's menu, whose default is the highest version.
    options:
      kernel_install_package:
        description: The linux-image.deb that kernel_build made, on the controller.
        type: path
        required: true
