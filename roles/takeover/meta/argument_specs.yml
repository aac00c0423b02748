---
argument_specs:
  main:
    short_description: Take the test NIC from systemd-networkd and NetworkManager
    description: The journal role must run first.
    options:
      takeover_passthrough:
        description: >-
          Whether to take the NIC out of IOMMU translation too, which unbinds its driver for a moment.
          A refusal fails nothing.
        type: bool
        default: false
