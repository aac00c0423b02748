---
# The machine that runs iommulab, with a spare NVMe disk. Copy this file and fill in your own.
# docs/one-machine.md takes you through it.
dut:
  hosts:
    this-machine:
      ansible_connection: local
      iommulab_disk: "0000:c1:00.0"  # a PCI address or a serial number, in quotes
      iommulab_switch: false  # true lets iommulab switch the disk's IOMMU mode, with no reboot
