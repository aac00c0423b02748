---
# One QEMU guest with an NVMe disk behind its IOMMU, and no generator.
all:
  vars:
    iommulab_testbed: qemu
dut:
  hosts:
    qemu-dut:
