"""Implements the default testbed: two QEMU guests, the DUT behind an emulated IOMMU."""
