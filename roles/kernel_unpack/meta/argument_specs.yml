---
argument_specs:
  main:
    short_description: Put a kernel on a host, outside its boot menu
    description: The journal role must run first.
    options:
      kernel_unpack_package:
        description: The linux-image.deb that kernel_build made, on the controller.
        type: path
        required: true
      kernel_unpack_release:
        description: The release of the kernel in it, as uname -r will print it.
        type: str
        required: true
