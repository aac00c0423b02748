"""Says whether a machine's devices are confined by its IOMMU, from what the machine reports."""
