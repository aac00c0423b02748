---
argument_specs:
  main:
    short_description: Record a host as it is, so that the restore role can put it back
    options:
      journal_owner:
        description: Whose campaign this is. The role fails on a host whose journal is another's.
        type: str
        required: true
      journal_nic:
        description: The test NIC, by MAC or PCI address, or empty for none. The default is link_nic.
        type: str
      journal_devices:
        description: The PCI addresses of the devices whose IOMMU mode may be switched.
        type: list
        elements: str
        default: []
      journal_paths:
        description: What later roles and the workloads write.
        type: list
        elements: path
