---
# The test NIC, by MAC or PCI address: interface names change with the order in which drivers load.
link_nic: "{{ undef(hint='Set link_nic') }}"
# Its IPv4 address and prefix length.
link_address: "{{ undef(hint='Set link_address') }}"
# The script that brings the link up. It stays on the host, so that a new boot needs no Ansible run.
link_script: /usr/local/sbin/iommulab-link-up
