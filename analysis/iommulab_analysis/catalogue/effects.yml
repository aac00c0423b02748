# The papers' main effects. Each is a ratio of the runs that `of` and `over` choose, which `is` above or below 1.
# Its control takes the cause away, and changes one side or both. A value of null chooses runs without that variable.
# `fails_with` lists the halved and doubled constants under which the ordering does not hold, as `make bench` finds them.
---
- name: The IOTLB wall
  figure: peerj23-fig1
  experiment: effects/misses
  metric: throughput_bps
  of: {VARIANT: lazy, WALK_READ_NS: null}
  over: {VARIANT: passthrough}
  is: below
  control: {name: Free misses, of: {WALK_READ_NS: 0}}

- name: Huge pages
  figure: peerj23-fig13
  experiment: effects/misses
  metric: throughput_bps
  of: {VARIANT: hugepage, WALK_READ_NS: null}
  over: {VARIANT: lazy, WALK_READ_NS: null}
  is: above
  control: {name: Free misses, of: {WALK_READ_NS: 0}, over: {WALK_READ_NS: 0}}

- name: Global locks
  figure: atc15-fig1
  experiment: effects/locks
  metric: transactions_per_s
  of: {VARIANT: rbtree-deferred}
  over: {VARIANT: passthrough}
  is: below
  control: {name: A lock for each core, of: {VARIANT: magazine-percpu}}

- name: Strict on 16 cores
  figure: atc15-fig7
  experiment: effects/locks
  metric: transactions_per_s
  of: {VARIANT: magazine-strict, INVALIDATION_NS: null}
  over: {VARIANT: magazine-percpu}
  is: below
  control: {name: Free invalidations, of: {INVALIDATION_NS: 0}}

- name: Ring interference
  figure: fast15-fig3
  experiment: effects/rings
  metric: alloc_cycles_per_map
  of: {VARIANT: rbtree-strict, RX_REMAP: "on"}
  over: {VARIANT: rbtree-strict, RX_REMAP: "off"}
  is: above
  control: {name: No search of the tree, of: {VARIANT: eiovar-strict}, over: {VARIANT: eiovar-strict}}

- name: Strict against deferred
  figure: atc11-table1
  experiment: effects/teardown
  metric: cpu_percent_per_gbps
  of: {VARIANT: magazine-strict, INVALIDATION_NS: null}
  over: {VARIANT: magazine-percpu}
  is: above
  control: {name: Free invalidations, of: {INVALIDATION_NS: 0}}

- name: Optimistic teardown
  figure: atc11-fig3
  experiment: effects/teardown
  metric: cpu_percent_per_gbps
  of: {VARIANT: optimistic, QUOTA: 4096}
  over: {VARIANT: magazine-percpu}
  is: below
  control: {name: No reuse, of: {QUOTA: 1}}

- name: CPU at line rate
  figure: ols07-fig3
  experiment: effects/mapping
  metric: cpu_percent
  of: {VARIANT: nextfit}
  over: {VARIANT: passthrough}
  is: above
  control: {name: Pages stay mapped, of: {VARIANT: persistent}}
