---
argument_specs:
  main:
    short_description: Give a DUT the files with which it runs a KVM or Xen guest
    options:
      guest_host_files:
        description: A folder on the controller with the guest's kernels, its seed/ and, for KVM, what qemu_build made.
        type: path
        required: true
      guest_host_folder:
        description: Where they go. Below the journal's folder, the restore role removes them.
        type: path
        default: /var/lib/iommulab/guest
      guest_host_image:
        description: An archive of the guest's root.img on the controller. It is empty for a host that has that disk.
        type: str
        default: ""
      guest_host_nic:
        description: The test NIC as the guest sees it, by MAC or PCI address.
        type: str
        required: true
      link_address:
        description: That NIC's IPv4 address and prefix length.
        type: str
        required: true
