---
argument_specs:
  main:
    short_description: Have GRUB start a kernel on the next boot, and on that one only
    description: The role itself reboots nothing. The journal role must run first.
    options:
      boot_once_release:
        description: The kernel for the next boot, which is the machine's own or one from kernel_unpack.
        type: str
        required: true
      boot_once_parameters:
        description: The kernel's whole command line.
        type: list
        elements: str
        required: true
      boot_once_patience_seconds:
        description: That boot ends by itself once no controller has held the host for so long.
        type: int
        default: 600
      boot_once_xen_parameters:
        description: If there are any, the kernel is dom0 to the Xen from xen_unpack, which gets these.
        type: list
        elements: str
        default: []
