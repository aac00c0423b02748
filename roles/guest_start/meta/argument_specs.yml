---
argument_specs:
  main:
    short_description: Start the DUT's guest, and wait for its sshd
    options:
      guest_start_folder:
        description: Where the guest_host role put its files.
        type: path
        default: /var/lib/iommulab/guest
      guest_start_wanted:
        description: The hypervisor, the kernel, the NIC and the cores. files/guest.py of guest_host reads it.
        type: dict
        required: true
