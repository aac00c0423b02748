---
# The QEMU pair, with e1000e as the DUT's NIC.
all:
  vars:
    iommulab_testbed: qemu
    iommulab_qemu_nic: e1000e
dut:
  hosts:
    qemu-dut:
generator:
  hosts:
    qemu-generator:
