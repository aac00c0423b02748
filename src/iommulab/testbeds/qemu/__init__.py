"""The default testbed: two QEMU guests, the DUT behind an emulated Intel IOMMU."""

from iommulab.testbeds.qemu.testbed import QemuTestbed

__all__ = ["QemuTestbed"]
