---
# Whose campaign this is. The role fails on a host whose journal is another's.
journal_owner: "{{ undef(hint='Set journal_owner') }}"
# The test NIC, by MAC or PCI address. Empty for a host with no test link.
journal_nic: "{{ link_nic }}"
# The PCI addresses of the devices whose IOMMU mode may be switched.
journal_devices: []
# What later roles and the workloads write.
journal_paths:
  - /usr/local/sbin/iommulab-link-up
  - /usr/local/sbin/iommulab-xdp-pass
  - /var/cache/iommulab
