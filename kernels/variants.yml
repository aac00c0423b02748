---
# The variant catalogue. docs/kernels.md describes the designs.
#
# A mode of mainline's:
#   parameters: the kernel command line. It sets the mode in full, because defaults differ between kernels.
#   group_type: what the test NIC's iommu_group/type must then say; "none" for no group.
# A variant of the lab kernel's:
#   mode:       the row whose parameters and group type it builds on. Only lazy permits stale mappings.
#   designs:    its allocator, invalidation, reuse and any design of buffers, as the kernel names and reports them.
#               After a comma comes the design for an IOMMU that lacks the first.
#   tunables:   the sweep variables that it takes, with their defaults.
#   vendor:     set if it needs that vendor's IOMMU driver.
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

- name: nextfit
  summary: A next-fit bitmap under one lock. The IOTLB is flushed only when the allocator wraps.
  source: OLS'07 4.1
  mode: lazy
  designs: [nextfit, wrap, none]
  tunables: {NEXTFIT_PAGES: 1048576}

- name: persistent
  summary: A frame's mapping is made once and never torn down.
  source: OLS'07 4.3.2, 4.3.4
  mode: lazy
  designs: [magazine, strict, persistent]

- name: shared
  summary: Strict, reusing a live mapping of the same frame and rights through an LRU cache.
  source: ATC'11 3.1
  mode: strict
  designs: [magazine, strict, shared]
  tunables: {CACHE_SIZE: 16384}

- name: async
  summary: As shared, without waiting for the invalidation. The IOVA is held until it completes.
  source: ATC'11 3.2
  mode: lazy
  designs: [magazine, async, shared]
  tunables: {CACHE_SIZE: 16384}
  vendor: intel

- name: optimistic
  summary: As async where the IOMMU can, and an unmapped buffer's mapping waits in a FIFO, in case it is wanted.
  source: ATC'11 3.4
  mode: lazy
  designs: [magazine, "async,strict", optimistic]
  tunables: {CACHE_SIZE: 16384, QUOTA: 256, LIFETIME_MS: 10}

- name: rbtree-strict
  summary: The tree with its cached node and no cache above it.
  source: FAST'15 4
  mode: strict
  designs: [rbtree, strict, none]

- name: rbtree-deferred
  summary: The tree alone, with one global queue of invalidations.
  source: FAST'15 4
  mode: lazy
  designs: [rbtree, global, none]
  tunables: {QUEUE_SIZE: 250, QUEUE_TIMEOUT_MS: 10}

- name: eiovar-strict
  summary: Free lists by size over the tree, holding at most k ranges.
  source: FAST'15 6
  mode: strict
  designs: [eiovar, strict, none]
  tunables: {EIOVAR_K: unbounded}

- name: eiovar-deferred
  summary: EiovaR, with one global queue of invalidations.
  source: FAST'15 6
  mode: lazy
  designs: [eiovar, global, none]
  tunables: {EIOVAR_K: unbounded, QUEUE_SIZE: 250, QUEUE_TIMEOUT_MS: 10}

- name: eiovar-percpu
  summary: EiovaR, with a queue of invalidations on each core.
  source: ATC'15 5
  mode: lazy
  designs: [eiovar, percpu, none]
  tunables: {EIOVAR_K: unbounded, QUEUE_SIZE: 255, QUEUE_TIMEOUT_MS: 10, PRIVATE_QUEUES: "off"}

- name: identity-strict
  summary: The IOVA is the physical address, in a region for each access right.
  source: ATC'15 4.1
  mode: strict
  designs: [identity, strict, none]

- name: identity-percpu
  summary: Identity mappings, with a queue of invalidations on each core.
  source: ATC'15 4.1
  mode: lazy
  designs: [identity, percpu, none]
  tunables: {QUEUE_SIZE: 255, QUEUE_TIMEOUT_MS: 10, PRIVATE_QUEUES: "off"}

- name: kmalloc-strict
  summary: The address of a kmalloc block serves as the IOVA's page number.
  source: ATC'15 4.2
  mode: strict
  designs: [kmalloc, strict, none]

- name: kmalloc-percpu
  summary: IOVAs from kmalloc, with a queue of invalidations on each core.
  source: ATC'15 4.2
  mode: lazy
  designs: [kmalloc, percpu, none]
  tunables: {QUEUE_SIZE: 255, QUEUE_TIMEOUT_MS: 10, PRIVATE_QUEUES: "off"}

- name: magazine-strict
  summary: Per-core magazines over the tree. This is mainline's strict, with the lab's counters.
  source: ATC'15 4.3
  mode: strict
  designs: [magazine, strict, none]
  tunables: {INVALIDATION_HINT: "on"}

- name: magazine-percpu
  summary: Per-core magazines and queues. This is mainline's lazy, with the lab's counters.
  source: ATC'15 4.3
  mode: lazy
  designs: [magazine, percpu, none]
  tunables: {QUEUE_SIZE: 255, QUEUE_TIMEOUT_MS: 10, PRIVATE_QUEUES: "off"}

- name: hugepage
  summary: As lazy, but page_pool takes 2 MiB pages, maps each once and hands out their 4 KiB parts.
  source: PeerJ'23, "Proposed solution"
  mode: lazy
  designs: [magazine, percpu, none, huge]
  tunables:
    {HUGE_RECYCLE: "on", HUGE_POOL: 0, HUGE_ORDERED: "off", QUEUE_SIZE: 255, QUEUE_TIMEOUT_MS: 10, PRIVATE_QUEUES: "off"}

- name: hugepool
  summary: As hugepage, and sockets send from read-only 2 MiB pages that stay mapped. A shuffled pool is renewed.
  source: PeerJ'23's future work; PISA
  mode: lazy
  designs: [magazine, percpu, none, hugepool]
  tunables:
    {HUGE_RECYCLE: "on", HUGE_POOL: 0, HUGE_ORDERED: "off", QUEUE_SIZE: 255, QUEUE_TIMEOUT_MS: 10, PRIVATE_QUEUES: "off"}

- name: batched
  summary: Strict, with one range of IOVAs and one invalidation for a batch of a ring's buffers.
  source: OLS'07 4.3.3; Fast & Safe
  mode: strict
  designs: [magazine, strict, none, batched]
  tunables: {INVALIDATION_HINT: "on"}

- name: shadow
  summary: The device sees only buffers that stay mapped, and the DMA API copies.
  source: ASPLOS'16
  mode: strict
  designs: [magazine, strict, none, shadow]

- name: untrusted
  summary: What Linux gives an external device. It is strict, and a buffer that is not whole pages bounces.
  source: Linux
  mode: strict
  designs: [magazine, strict, none, untrusted]

- name: bounce
  summary: What Linux gives a confidential VM's device. Nothing is translated, and every buffer bounces.
  source: Linux
  mode: passthrough
  designs: [mainline, mainline, mainline, bounce]
