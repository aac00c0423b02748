---
# The default testbed: two QEMU guests that iommulab makes itself. docs/testbeds.md lists the variables.
all:
  vars:
    iommulab_testbed: qemu
    iommulab_qemu_nic: vmxnet3
dut:
  hosts:
    qemu-dut:
generator:
  hosts:
    qemu-generator:
