---
# Two servers with a cable between their test NICs. Copy this file and fill in your own.
# docs/testbeds.md lists the variables and the limits.
all:
  vars:
    iommulab_name: lab
    iommulab_link_rate: 100G
dut:
  hosts:
    dut.example.org:
      iommulab_nic: "0000:17:00.0"  # a PCI or MAC address, in quotes
generator:
  hosts:
    generator.example.org:
      iommulab_nic: "0000:17:00.0"
