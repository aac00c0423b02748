---
# The pair of guests on 64-bit Arm, with the DUT's NIC behind an SMMUv3. docs/testbeds.md says what it needs.
all:
  vars:
    iommulab_testbed: qemu
    iommulab_architecture: aarch64
    iommulab_qemu_nic: vmxnet3
dut:
  hosts:
    qemu-dut:
generator:
  hosts:
    qemu-generator:
