# The runs that each figure draws: its experiments, and of their points `only` those with these values.
# `first` is a place at the start of a campaign: 1 for the operator's answer, and then each paper's headline. The
# one that needs no build on servers leads, and the shorter ones follow before the longer.
# The id names the function that draws it, unless `drawn_by` does. The function takes its runs from the row.
---
- {id: mainline-modes, experiments: mainline/modes, first: 1}
- {id: mainline-profile, experiments: mainline/modes, drawn_by: mainline.profile_shares}
- {id: mainline-flames, experiments: mainline/modes, only: {VARIANT: strict}}
- {id: mainline-cores, experiments: mainline/cores}
- {id: exposure-front, experiments: [exposure/price, exposure/stale-counters]}
- {id: exposure-self-test, experiments: [exposure/self-test, exposure/stale-counters], drawn_by: exposure.self_test,
   needs_emulation: true}
- {id: newer-receiving, experiments: newer/receiving}
- {id: newer-sending, experiments: newer/sending}
- {id: newer-hint, experiments: newer/hint}
- id: effects-causes
  experiments: [effects/misses, effects/locks, effects/rings, effects/teardown, effects/mapping]

- {id: disk-modes, experiments: disk/reads, first: 1}
- {id: disk-blocks, experiments: disk/blocks}
- {id: disk-depths, experiments: disk/depths}
- {id: disk-jobs, experiments: disk/jobs}
- {id: disk-front, experiments: [disk/variants, disk/windows]}
- {id: peerj23-fig1, experiments: peerj23/rate, only: {MTU: 1500}, first: 2}
- {id: peerj23-fig2, experiments: peerj23/rate, drawn_by: peerj23.drop_and_misses, only: {MTU: 1500}}
- {id: peerj23-fig3, experiments: peerj23/rate, drawn_by: peerj23.drop_and_misses, only: {MTU: 3690}}
- {id: peerj23-fig4, experiments: peerj23/mtu, only: {VARIANT: lazy}}
- {id: peerj23-fig5, experiments: peerj23/mtu, drawn_by: peerj23.throughput_over_mtu, only: {RATE: 100}}
- {id: peerj23-fig6, experiments: peerj23/lro}
- {id: peerj23-fig7, experiments: peerj23/tso}
- {id: peerj23-fig8, experiments: peerj23/mtu, only: {RATE: 100}}
- {id: peerj23-fig9, experiments: peerj23/lro, only: [{VARIANT: "off", RATE: 100}, {LRO: "on", RATE: 100}]}
- {id: peerj23-fig10, experiments: peerj23/mtu, only: {VARIANT: lazy, RATE: 100}}
- {id: peerj23-fig11, experiments: peerj23/drops}
- {id: peerj23-fig12, experiments: [peerj23/memcached, peerj23/memcached-baseline]}
- {id: peerj23-fig13, experiments: peerj23/huge-rate}
- {id: peerj23-fig14, experiments: peerj23/huge-mtu}
- {id: peerj23-fig15, experiments: peerj23/huge-cost}
- {id: peerj23-fig16, experiments: peerj23/shuffling}
- {id: peerj23-fig18, experiments: peerj23/fine-mtu, drawn_by: peerj23.throughput_over_mtu}
- {id: peerj23-fig19, experiments: peerj23/dpdk}
- {id: iotlb-size, experiments: peerj23/iotlb-size, drawn_by: peerj23.iotlb_size, needs_emulation: true}
- {id: iotlb-wall, experiments: peerj23/wall, drawn_by: peerj23.iotlb_wall}

- {id: ols07-fig2, experiments: ols07/native, drawn_by: ols07.throughput}
- {id: ols07-fig3, experiments: ols07/native, drawn_by: ols07.cpu, first: 4}
- {id: ols07-fig4, experiments: ols07/dom0, drawn_by: ols07.throughput}
- {id: ols07-fig5, experiments: ols07/dom0, drawn_by: ols07.cpu}
- {id: ols07-fig6, experiments: ols07/domu, drawn_by: ols07.throughput}
- {id: ols07-fig7, experiments: ols07/domu, drawn_by: ols07.cpu}

- {id: atc11-table1, experiments: atc11/stream, first: 6,
   only: {VARIANT: [magazine-strict, magazine-percpu, optimistic, "off"]}}
- {id: atc11-table2, experiments: atc11/cycles}
- {id: atc11-table3, experiments: atc11/vcpus}
- {id: atc11-fig2, experiments: atc11/cycles, only: {VARIANT: magazine-strict}}
- {id: atc11-fig3, experiments: atc11/stream}
- {id: atc11-fig4, experiments: atc11/latency}
- {id: atc11-fig5, experiments: atc11/oltp, drawn_by: atc11.transactions}
- {id: atc11-fig6, experiments: atc11/apache, drawn_by: atc11.transactions}
- {id: atc11-fig7, experiments: atc11/sidecore}

- {id: fast15-fig3, experiments: fast15/searches, only: {VARIANT: rbtree-strict}, first: 3}
- {id: fast15-fig4, experiments: fast15/iterations, drawn_by: fast15.by_capacity,
   only: {VARIANT: [rbtree-strict, eiovar-strict]}}
- id: fast15-fig5
  experiments: fast15/iterations
  only: &tree-and-unbounded [{VARIANT: rbtree-strict}, {VARIANT: eiovar-strict, EIOVAR_K: unbounded}]
- {id: fast15-fig6, experiments: fast15/iterations, only: *tree-and-unbounded}
- {id: fast15-fig7, experiments: fast15/iterations, only: {VARIANT: [rbtree-deferred, eiovar-deferred]}}
- {id: fast15-fig8, experiments: fast15/freelist}
- {id: fast15-fig9, experiments: fast15/searches, only: {VARIANT: eiovar-deferred, EIOVAR_K: [64, 240, 250]}}
- id: fast15-fig10
  experiments: &benchmarks [fast15/messages, fast15/requests, fast15/web, fast15/clients]
  only: &of-benchmarks [{MESSAGE_BYTES: 16384, CLIENTS: [16, 100]}]
- {id: fast15-fig11, experiments: fast15/messages}
- {id: fast15-fig12, experiments: fast15/clients}
- {id: fast15-table2, experiments: *benchmarks, only: *of-benchmarks}
- {id: fast15-table3, needs: a FreeBSD DUT}

- {id: atc15-fig1, experiments: atc15/parallel-rr, drawn_by: atc15.rate_over_cores, first: 5,
   only: {VARIANT: ["off", passthrough, rbtree-deferred, eiovar-deferred]}}
- {id: atc15-fig2, experiments: atc15/breakdown}
- {id: atc15-fig3, experiments: atc15/parallel-rr, drawn_by: atc15.rate_over_cores,
   only: {VARIANT: ["off", eiovar-deferred, identity-percpu, kmalloc-percpu, magazine-percpu]}}
- {id: atc15-fig4, experiments: atc15/round-trip}
- {id: atc15-fig5, experiments: atc15/instances, drawn_by: atc15.rate_over_cores}
- {id: atc15-fig6, experiments: atc15/page-tables}
- {id: atc15-fig7, experiments: atc15/parallel-rr, drawn_by: atc15.rate_over_cores,
   only: {VARIANT: ["off", eiovar-strict, identity-strict, kmalloc-strict, magazine-strict]}}
- {id: atc15-table2}
