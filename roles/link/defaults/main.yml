---
link_nic: "{{ undef(hint='Set link_nic') }}"
link_address: "{{ undef(hint='Set link_address') }}"
link_script: /usr/local/sbin/iommulab-link-up
