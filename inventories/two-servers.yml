---
# Two servers with a cable between their test NICs. Copy this file and fill in your own.
# docs/servers.md takes you through it.
all:
  vars:
    iommulab_name: lab
    iommulab_reboot: false  # true lets iommulab reboot the DUT, and tune both hosts
dut:
  hosts:
    dut.example.org:
      iommulab_nic: "0000:17:00.0"  # a PCI or MAC address, in quotes
generator:
  hosts:
    generator.example.org:
      iommulab_nic: "0000:17:00.0"
