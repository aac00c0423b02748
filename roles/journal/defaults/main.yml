---
journal_owner: "{{ undef(hint='Set journal_owner') }}"
journal_nic: "{{ link_nic }}"
journal_devices: []
journal_paths:
  - /usr/local/sbin/iommulab-link-up
  - /usr/local/sbin/iommulab-xdp-pass
  - /var/cache/iommulab
