---
guest_host_files: "{{ undef(hint='Set guest_host_files') }}"
guest_host_folder: /var/lib/iommulab/guest
guest_host_image: ""
guest_host_nic: "{{ undef(hint='Set guest_host_nic') }}"
