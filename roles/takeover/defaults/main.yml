---
# The role takes the test NIC from systemd-networkd and NetworkManager. Needs the journal role first.
# Whether it also takes the NIC out of IOMMU translation, which unbinds its driver for a moment.
takeover_passthrough: false
