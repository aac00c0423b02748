---
# Where the guest_host role put its files.
guest_start_folder: /var/lib/iommulab/guest
# The hypervisor, the kernel, the NIC and the cores. src/iommulab/measure/guest.py lists the keys.
guest_start_wanted: "{{ undef(hint='Set guest_start_wanted') }}"
