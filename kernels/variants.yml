---
# The variants, and the designs that they are made of. docs/kernels.md describes the designs.

# What each design of the lab kernel's exposes, under the name that the kernel reports. A run's exposure follows
# from these, and never from its variant's name. That of a design which is not listed is unknown until measured.
#   window:    how long a buffer stays writable after its unmap: none, limited or unbounded. The longer of the
#              invalidation's and the reuse's holds.
#   reach:     what the device gets with a buffer: only the buffer (byte), its pages (page) or a whole pool.
#   copies:    the device sees copies of all buffers, or of those that are partial_pages.
#   page_pool: the driver must receive through page_pool, which keeps its buffers mapped.
designs:
  allocator: {magazine: {}, rbtree: {}, eiovar: {}, nextfit: {}, kmalloc: {}, identity: {}}
  invalidation:
    strict: {window: none}
    async: {window: limited}
    percpu: {window: limited}
    global: {window: limited}
    wrap: {window: unbounded}
  reuse:
    none: {window: none}
    shared: {window: none}
    optimistic: {window: limited}
    persistent: {window: unbounded}
  buffers:
    mainline: {reach: page}
    batched: {reach: page}
    huge: {reach: pool, page_pool: true}
    hugepool: {reach: pool, page_pool: true}
    shadow: {reach: byte, copies: all}
    untrusted: {reach: byte, copies: partial_pages}

# A mode of mainline's:
#   parameters: the kernel command line. It sets the mode in full, because defaults differ between kernels.
#   group_type: what the test NIC's iommu_group/type must then say; "none" for no group.
#   translates: if false, the device reaches all memory. The first such mode that ran is the baseline of costs.
#   timer_ms:   the time after which Linux means to flush its stale mappings.
# A variant of the lab kernel's:
#   mode:       the row whose parameters and group type it builds on. Only lazy permits stale mappings.
#   designs:    its allocator, invalidation, reuse and any design of buffers, as the kernel names and reports them.
#               After a comma comes the design for an IOMMU that lacks the first.
#   tunables:   the sweep variables that it takes, with their defaults.
#   vendor:     set if it needs that vendor's IOMMU driver.
#   twin_of:    the mode that does the same without counters. They share their exposure, colour and marker.
# Both:
#   look:       its place in figures, its colour and its matplotlib marker. Most colours are from Okabe and Ito's,
#               and Tol's, colour-blind-safe sets. An allocator keeps its colour when it defers.
variants:
  - name: "off"
    summary: No IOMMU. The device uses physical addresses and can reach all memory.
    parameters: [intel_iommu=off, amd_iommu=off]
    group_type: none
    translates: false
    look: {order: 1, colour: "#0072B2", marker: "o"}

  - name: passthrough
    summary: The IOMMU is on with one static identity map. The device can reach all memory.
    parameters: [intel_iommu=on, iommu.passthrough=1]
    group_type: identity
    translates: false
    look: {order: 2, colour: "#009E73", marker: "D"}

  - name: strict
    summary: Each buffer is mapped for its use, and each unmap waits for the IOTLB invalidation.
    parameters: [intel_iommu=on, iommu.passthrough=0, iommu.strict=1]
    group_type: DMA
    translates: true
    look: {order: 3, colour: "#CC79A7", marker: "^"}

  - name: lazy
    summary: As strict, but unmaps are queued on each core and invalidated in batches.
    parameters: [intel_iommu=on, iommu.passthrough=0, iommu.strict=0]
    group_type: DMA-FQ
    translates: true
    timer_ms: 10
    look: {order: 4, colour: "#D55E00", marker: "s"}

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
    look: {order: 6, colour: "#999933", marker: "v"}

  - name: persistent
    summary: A frame's mapping is made once and never torn down.
    source: OLS'07 4.3.2, 4.3.4
    mode: lazy
    designs: [magazine, strict, persistent]
    look: {order: 7, colour: "#DDCC77", marker: "o"}

  - name: shared
    summary: Strict, reusing a live mapping of the same frame and rights through an LRU cache.
    source: ATC'11 3.1
    mode: strict
    designs: [magazine, strict, shared]
    tunables: {CACHE_SIZE: 16384}
    look: {order: 19, colour: "#44AA99", marker: "h"}

  - name: async
    summary: As shared, without waiting for the invalidation. The IOVA is held until it completes.
    source: ATC'11 3.2
    mode: lazy
    designs: [magazine, async, shared]
    tunables: {CACHE_SIZE: 16384}
    vendor: intel
    look: {order: 20, colour: "#88CCEE", marker: "*"}

  - name: optimistic
    summary: As async where the IOMMU can, and an unmapped buffer's mapping waits in a FIFO, in case it is wanted.
    source: ATC'11 3.4
    mode: lazy
    designs: [magazine, "async,strict", optimistic]
    tunables: {CACHE_SIZE: 16384, QUOTA: 256, LIFETIME_MS: 10}
    look: {order: 21, colour: "#AA4499", marker: "P"}

  - name: rbtree-strict
    summary: The tree with its cached node and no cache above it.
    source: FAST'15 4
    mode: strict
    designs: [rbtree, strict, none]
    look: {order: 8, colour: "#000000", marker: "^"}

  - name: rbtree-deferred
    summary: The tree alone, with one global queue of invalidations.
    source: FAST'15 4
    mode: lazy
    designs: [rbtree, global, none]
    tunables: {QUEUE_SIZE: 250, QUEUE_TIMEOUT_MS: 10}
    look: {order: 10, colour: "#888888", marker: "s"}

  - name: eiovar-strict
    summary: Free lists by size over the tree, holding at most k ranges.
    source: FAST'15 6
    mode: strict
    designs: [eiovar, strict, none]
    tunables: {EIOVAR_K: unbounded}
    look: {order: 9, colour: "#E69F00", marker: "v"}

  - name: eiovar-deferred
    summary: EiovaR, with one global queue of invalidations.
    source: FAST'15 6
    mode: lazy
    designs: [eiovar, global, none]
    tunables: {EIOVAR_K: unbounded, QUEUE_SIZE: 250, QUEUE_TIMEOUT_MS: 10}
    look: {order: 11, colour: "#56B4E9", marker: "D"}

  - name: eiovar-percpu
    summary: EiovaR, with a queue of invalidations on each core.
    source: ATC'15 5
    mode: lazy
    designs: [eiovar, percpu, none]
    tunables: {EIOVAR_K: unbounded, QUEUE_SIZE: 255, QUEUE_TIMEOUT_MS: 10, PRIVATE_QUEUES: "off"}
    look: {order: 12, colour: "#332288", marker: "d"}

  - name: identity-strict
    summary: The IOVA is the physical address, in a region for each access right.
    source: ATC'15 4.1
    mode: strict
    designs: [identity, strict, none]
    look: {order: 13, colour: "#117733", marker: "<"}

  - name: identity-percpu
    summary: Identity mappings, with a queue of invalidations on each core.
    source: ATC'15 4.1
    mode: lazy
    designs: [identity, percpu, none]
    tunables: {QUEUE_SIZE: 255, QUEUE_TIMEOUT_MS: 10, PRIVATE_QUEUES: "off"}
    look: {order: 14, colour: "#117733", marker: "p"}

  - name: kmalloc-strict
    summary: The address of a kmalloc block serves as the IOVA's page number.
    source: ATC'15 4.2
    mode: strict
    designs: [kmalloc, strict, none]
    look: {order: 15, colour: "#882255", marker: ">"}

  - name: kmalloc-percpu
    summary: IOVAs from kmalloc, with a queue of invalidations on each core.
    source: ATC'15 4.2
    mode: lazy
    designs: [kmalloc, percpu, none]
    tunables: {QUEUE_SIZE: 255, QUEUE_TIMEOUT_MS: 10, PRIVATE_QUEUES: "off"}
    look: {order: 16, colour: "#882255", marker: "X"}

  - name: magazine-strict
    summary: Per-core magazines over the tree. This is mainline's strict, with the lab's counters.
    source: ATC'15 4.3
    mode: strict
    designs: [magazine, strict, none]
    tunables: {INVALIDATION_HINT: "on"}
    twin_of: strict
    look: {order: 17}

  - name: magazine-percpu
    summary: Per-core magazines and queues. This is mainline's lazy, with the lab's counters.
    source: ATC'15 4.3
    mode: lazy
    designs: [magazine, percpu, none]
    tunables: {QUEUE_SIZE: 255, QUEUE_TIMEOUT_MS: 10, PRIVATE_QUEUES: "off"}
    twin_of: lazy
    look: {order: 18}

  - name: hugepage
    summary: As lazy, but page_pool takes 2 MiB pages, maps each once and hands out their 4 KiB parts.
    source: PeerJ'23, "Proposed solution"
    mode: lazy
    designs: [magazine, percpu, none, huge]
    tunables:
      {HUGE_RECYCLE: "on", HUGE_POOL: 0, HUGE_ORDERED: "off",
       QUEUE_SIZE: 255, QUEUE_TIMEOUT_MS: 10, PRIVATE_QUEUES: "off"}
    look: {order: 5, colour: "#66CC44", marker: "P"}

  - name: hugepool
    summary: As hugepage, and sockets send from read-only 2 MiB pages that stay mapped. A shuffled pool is renewed.
    source: PeerJ'23's future work; PISA
    mode: lazy
    designs: [magazine, percpu, none, hugepool]
    tunables:
      {HUGE_RECYCLE: "on", HUGE_POOL: 0, HUGE_ORDERED: "off",
       QUEUE_SIZE: 255, QUEUE_TIMEOUT_MS: 10, PRIVATE_QUEUES: "off"}
    look: {order: 22, colour: "#225555", marker: "X"}

  - name: batched
    summary: Strict, with one range of IOVAs and one invalidation for a batch of a ring's buffers.
    source: OLS'07 4.3.3; Fast & Safe
    mode: strict
    designs: [magazine, strict, none, batched]
    tunables: {INVALIDATION_HINT: "on"}
    look: {order: 23, colour: "#EE8866", marker: "v"}

  - name: shadow
    summary: The device sees only buffers that stay mapped, and the DMA API copies.
    source: ASPLOS'16
    mode: strict
    designs: [magazine, strict, none, shadow]
    look: {order: 25, colour: "#663333", marker: "D"}

  - name: untrusted
    summary: What Linux gives an external device. It is strict, and a buffer that is not whole pages bounces.
    source: Linux
    mode: strict
    designs: [magazine, strict, none, untrusted]
    look: {order: 24, colour: "#6699CC", marker: "<"}

  - name: bounce
    summary: What Linux gives a confidential VM's device. Nothing is translated, and every buffer bounces.
    source: Linux
    mode: passthrough
    designs: [mainline, mainline, mainline, bounce]
    look: {order: 26, colour: "#BBCC33", marker: ">"}
