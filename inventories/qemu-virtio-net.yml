---
# The QEMU pair, with virtio-net as the DUT's NIC.
all:
  vars:
    iommulab_testbed: qemu
    iommulab_qemu_nic: virtio-net
dut:
  hosts:
    qemu-dut:
generator:
  hosts:
    qemu-generator:
