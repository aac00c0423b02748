---
guest_start_folder: /var/lib/iommulab/guest
guest_start_wanted: "{{ undef(hint='Set guest_start_wanted') }}"
