---
argument_specs:
  main:
    short_description: Give the test NIC its address, and bring it up
    options:
      link_nic:
        description: The test NIC, by MAC or PCI address, since an interface's name can change between boots.
        type: str
        required: true
      link_address:
        description: Its IPv4 address and prefix length.
        type: str
        required: true
      link_script:
        description: The script that brings the link up. It stays on the host, so that a new boot needs no Ansible run.
        type: path
        default: /usr/local/sbin/iommulab-link-up
