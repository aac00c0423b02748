---
- figure: fig1
  section: 6.1
  kind: time
  experiment: atc15/parallel-rr
  metric: transactions_per_s
  conditions: {maps_each_packet: true}
  cause: contention
  claims:
    - {id: off-scaling, statement: "off: 16 cores against one",
       at: {VARIANT: "off"}, of: {CORES: 16}, over: {CORES: 1}, published: 14.4, conditions: {cores: 16, packages: 2}}
    - {id: eiovar-scaling, statement: "EiovaR: 16 cores against one",
       at: {VARIANT: eiovar-deferred}, of: {CORES: 16}, over: {CORES: 1}, published: 3.8,
       below: {VARIANT: "off", CORES: 16}, conditions: {cores: 16, packages: 2}}
    - {id: passthrough, section: 1, statement: A static identity map costs next to nothing,
       at: {CORES: 1}, of: {VARIANT: passthrough}, over: {VARIANT: "off"}, published: 1, cause: work}

- figure: fig3
  section: 6.1
  kind: time
  experiment: atc15/parallel-rr
  metric: transactions_per_s
  over: {VARIANT: "off"}
  conditions: {maps_each_packet: true}
  cause: contention
  claims:
    - {id: eiovar-1, statement: "One core: EiovaR against off",
       at: {CORES: 1}, of: {VARIANT: eiovar-deferred}, published: 0.86, cause: work}
    - {id: identity-1, statement: "One core: identity against off",
       at: {CORES: 1}, of: {VARIANT: identity-percpu}, published: [0.93, 0.95], above: {VARIANT: eiovar-deferred},
       cause: work}
    - {id: kmalloc-1, statement: "One core: kmalloc against off",
       at: {CORES: 1}, of: {VARIANT: kmalloc-percpu}, published: [0.93, 0.95], above: {VARIANT: eiovar-deferred},
       cause: work}
    - {id: magazine-1, statement: "One core: magazines against off",
       at: {CORES: 1}, of: {VARIANT: magazine-percpu}, published: [0.93, 0.95], above: {VARIANT: eiovar-deferred},
       cause: work}
    - {id: eiovar-16, statement: "16 cores: EiovaR against off",
       at: {CORES: 16}, of: {VARIANT: eiovar-deferred}, published: 0.23, below: {VARIANT: eiovar-deferred, CORES: 1},
       conditions: {cores: 16, packages: 2}}
    - {id: identity-16, statement: "16 cores: identity against off",
       at: {CORES: 16}, of: {VARIANT: identity-percpu}, published: 0.93, above: {VARIANT: eiovar-deferred},
       conditions: {cores: 16, packages: 2}}
    - {id: kmalloc-16, statement: "16 cores: kmalloc against off",
       at: {CORES: 16}, of: {VARIANT: kmalloc-percpu}, published: 0.94, above: {VARIANT: eiovar-deferred},
       conditions: {cores: 16, packages: 2}}
    - {id: magazine-16, statement: "16 cores: magazines against off",
       at: {CORES: 16}, of: {VARIANT: magazine-percpu}, published: 0.93, above: {VARIANT: eiovar-deferred},
       conditions: {cores: 16, packages: 2}}
    - {id: identity-strict, figure: fig7, statement: "Strict, 16 cores: identity against off",
       at: {CORES: 16}, of: {VARIANT: identity-strict}, published: 0.167, below: {VARIANT: identity-percpu},
       conditions: {cores: 16, packages: 2, iommu: intel}}
    - {id: kmalloc-strict, figure: fig7, statement: "Strict, 16 cores: kmalloc against off",
       at: {CORES: 16}, of: {VARIANT: kmalloc-strict}, published: 0.167, below: {VARIANT: kmalloc-percpu},
       conditions: {cores: 16, packages: 2, iommu: intel}}
    - {id: magazine-strict, figure: fig7, statement: "Strict, 16 cores: magazines against off",
       at: {CORES: 16}, of: {VARIANT: magazine-strict}, published: 0.167, below: {VARIANT: magazine-percpu},
       conditions: {cores: 16, packages: 2, iommu: intel}}

- figure: fig2
  kind: time
  experiment: atc15/breakdown
  at: {CORES: 16}
  unit: "%"
  of: {VARIANT: eiovar-deferred}
  conditions: {maps_each_packet: true, cores: 16, packages: 2}
  cause: contention
  claims:
    - {id: tree-share, section: 3, statement: "The tree, 16 cores: cycles spent on the allocator's lock and work",
       of: {VARIANT: rbtree-deferred}, metric: allocator_percent, published: 60, above: {VARIANT: magazine-percpu}}
    - {id: allocator-lock, section: 3.1, statement: "EiovaR, 16 cores: cycles waiting for the allocator's lock",
       metric: allocator_lock_percent, published: 31.9, above: {VARIANT: magazine-percpu},
       differs_since: &allocator_lock "it has no caches, so a lock passes between cores at no cost"}
    - {id: invalidation-lock, section: 3.2, statement: "EiovaR, 16 cores: cycles waiting for the invalidation lock",
       metric: invalidation_lock_percent, published: 21.7, above: {VARIANT: magazine-percpu}}
    - {id: page-table-share, section: 3.3, statement: "EiovaR, 16 cores: cycles spent on page tables",
       metric: page_tables_percent, published: 2.8}
    - {id: unmasked-lock, section: 3.2, statement: Queues on each core lengthen EiovaR's wait for its lock,
       of: {VARIANT: eiovar-percpu}, over: {VARIANT: eiovar-deferred}, metric: allocator_lock_percent, unit: x,
       published: 2.1}

- figure: fig4
  section: 6.1
  kind: time
  experiment: atc15/round-trip
  metric: latency_s
  conditions: {maps_each_packet: true}
  cause: work
  claims:
    - {id: latency-1, statement: "off: latency on one core",
       of: {VARIANT: "off", CORES: 1}, scale: 1000000, unit: " µs", published: 29, cause: round-trip,
       constant: link_latency_ns}
    - {id: latency-16, statement: "off: latency on 16 cores",
       of: {VARIANT: "off", CORES: 16}, scale: 1000000, unit: " µs", published: 41,
       conditions: {cores: 16, packages: 2}, cause: round-trip, constant: link_latency_ns}
    - {id: eiovar-latency-1, statement: "One core: EiovaR adds 1.2 µs to 29",
       at: {CORES: 1}, of: {VARIANT: eiovar-deferred}, over: {VARIANT: "off"}, published: 1.04}
    - {id: eiovar-latency-16, statement: "16 cores: EiovaR adds 10 µs to 41",
       at: {CORES: 16}, of: {VARIANT: eiovar-deferred}, over: {VARIANT: "off"}, published: 1.24,
       above: {VARIANT: eiovar-deferred, CORES: 1}, conditions: {cores: 16, packages: 2}, cause: contention}

- figure: fig5
  section: 6.1
  kind: time
  experiment: atc15/instances
  metric: transactions_per_s
  over: {VARIANT: "off"}
  conditions: {maps_each_packet: true}
  cause: work
  claims:
    - {id: memcached-identity-1, statement: "memcached, one core: identity against off",
       at: {CORES: 1}, of: {VARIANT: identity-percpu}, published: 0.89}
    - {id: memcached-kmalloc-1, statement: "memcached, one core: kmalloc against off",
       at: {CORES: 1}, of: {VARIANT: kmalloc-percpu}, published: 0.91}
    - {id: memcached-identity-9, statement: "memcached, 9 cores: identity against off",
       at: {CORES: 9}, of: {VARIANT: identity-percpu}, published: 0.895}
    - {id: memcached-kmalloc-9, statement: "memcached, 9 cores: kmalloc against off",
       at: {CORES: 9}, of: {VARIANT: kmalloc-percpu}, published: 0.915}
    - {id: memcached-eiovar-16, statement: "memcached, 16 cores: EiovaR against off",
       at: {CORES: 16}, of: {VARIANT: eiovar-deferred}, published: 0.4, below: {VARIANT: kmalloc-percpu},
       conditions: {cores: 16, packages: 2}, cause: contention,
       differs_since: *allocator_lock}

- figure: fig6
  section: 6.1
  kind: count
  experiment: atc15/page-tables
  metric: page_table_pages
  conditions: {maps_each_packet: true}
  claims:
    - {id: magazine-tables, statement: "Page tables: magazines against the tree",
       of: {VARIANT: magazine-percpu}, over: {VARIANT: rbtree-deferred}, published: 1.2}
    - {id: identity-tables, statement: "Page tables: identity against the tree",
       of: {VARIANT: identity-percpu}, over: {VARIANT: rbtree-deferred}, published: 3.4}
    - {id: kmalloc-tables, statement: "kmalloc's page tables keep growing, read as by 10% or more over a run",
       of: {VARIANT: kmalloc-percpu}, trend: iteration, at_least: 1.1, conditions: {iterations: 100},
       differs_since: &long_run only hardware is fast enough for so many iterations on 16 cores}
    - {id: magazine-steady, statement: The magazines' page tables stay as they are over a run,
       of: {VARIANT: magazine-percpu}, trend: iteration, published: 1, conditions: {iterations: 100},
       differs_since: *long_run}
