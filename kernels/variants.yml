---
# The variant catalogue.
#   parameters: the kernel command line. It sets the mode in full, because defaults differ between kernels.
#   group_type: what the test NIC's iommu_group/type must then say; "none" for no group.
- name: "off"
  summary: No IOMMU. The device uses physical addresses and can reach all memory.
  parameters: [intel_iommu=off, amd_iommu=off]
  group_type: none

- name: passthrough
  summary: The IOMMU is on with one static identity map. The device can reach all memory.
  parameters: [intel_iommu=on, iommu.passthrough=1]
  group_type: identity

- name: strict
  summary: Each buffer is mapped for its use, and each unmap waits for the IOTLB invalidation.
  parameters: [intel_iommu=on, iommu.passthrough=0, iommu.strict=1]
  group_type: DMA

- name: lazy
  summary: As strict, but unmaps are queued on each core and invalidated in batches.
  parameters: [intel_iommu=on, iommu.passthrough=0, iommu.strict=0]
  group_type: DMA-FQ

- name: current
  summary: The host as it is, never rebooted. The mode that was found is stored with each run.
  parameters: []
  group_type: null
