---
# One QEMU guest with an NVMe disk behind its IOMMU, and no generator.
all:
  vars:
    iommulab_testbed: qemu
    iommulab_qemu_disk_mib: 64
dut:
  hosts:
    qemu-dut:
