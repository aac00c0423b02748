---
- figure: fig3
  section: 5
  kind: count
  experiment: fast15/searches
  conditions: {maps_each_packet: true}
  claims:
    - {id: linear-searches, statement: "Ring interference makes the tree search, read as a mean of 10 steps or more",
       of: {VARIANT: rbtree-strict}, metric: iova_search_steps, at_least: 10}
    - {id: single-page, section: 3, statement: "Nearly all ranges are of one page, read as 90% or more",
       of: {VARIANT: rbtree-strict}, metric: single_page_maps_percent, unit: "%", at_least: 90}

- figure: fig4
  section: 6.1
  kind: count
  experiment: fast15/iterations
  conditions: {maps_each_packet: true}
  cause: work
  claims:
    - {id: k1-hits, statement: "Strict: k = 1 serves nearly all allocations, read as 90% or more",
       of: {VARIANT: eiovar-strict, EIOVAR_K: 1}, metric: freelist_hit_percent, unit: "%", at_least: 90}
    - {id: k1-list, statement: "Strict: the mean free list at k = 1",
       of: {VARIANT: eiovar-strict, EIOVAR_K: 1}, metric: freelist_mean_ranges, published: 0.5}
    - {id: strict-list, statement: "Strict: the mean free list at larger k",
       of: {VARIANT: eiovar-strict, EIOVAR_K: 64}, metric: freelist_mean_ranges, published: 2.5}
    - {id: k1-throughput, statement: "Strict: throughput at k = 1 against the tree",
       of: {VARIANT: eiovar-strict, EIOVAR_K: 1}, over: {VARIANT: rbtree-strict}, kind: time, metric: throughput_bps,
       published: [1.2, 1.6]}

- section: 7
  kind: time
  experiment: fast15/messages
  at: {MESSAGE_BYTES: 16384}
  of: {VARIANT: eiovar-strict}
  conditions: {maps_each_packet: true}
  cause: work
  claims:
    - {id: operation-cycles, figure: fig5, section: 6, statement: Cycles for an allocation from EiovaR,
       metric: alloc_cycles_per_map, published: [50, 150]}
    - {id: allocation-cycles, figure: fig5, statement: EiovaR shortens allocation by one or two orders of magnitude,
       over: {VARIANT: rbtree-strict}, metric: alloc_cycles_per_map, at_most: 0.1}
    - {id: free-cycles, figure: fig6, statement: EiovaR's cycles for freeing against the tree's,
       over: {VARIANT: rbtree-strict}, metric: free_cycles_per_unmap, published: [0.15, 0.25]}
    - {id: strict-as-deferred, figure: fig11, statement: Strict EiovaR's throughput against the deferred tree's,
       over: {VARIANT: rbtree-deferred}, metric: throughput_bps, published: [0.97, 1.05], cause: invalidation}
    - {id: strict-cpu, figure: fig11, statement: "Strict, Broadcom: EiovaR's CPU against the tree's",
       over: {VARIANT: rbtree-strict}, metric: cpu_percent, published: 0.53, conditions: {link_gbps: 10},
       differs_since: &strict_cpu "its core cannot fill the link, so both allocators use all of it"}
    - {id: deferred-cpu, figure: fig11, statement: "Deferred, Broadcom: EiovaR's CPU against the tree's",
       of: {VARIANT: eiovar-deferred}, over: {VARIANT: rbtree-deferred}, metric: cpu_percent, published: 0.79,
       conditions: {link_gbps: 10},
       differs_since: *strict_cpu}
    - {id: small-messages, figure: fig11, statement: At 64 B the allocator leaves throughput unchanged,
       at: {MESSAGE_BYTES: 64}, over: {VARIANT: rbtree-strict}, metric: throughput_bps, published: 1}

- figure: fig7
  section: 6.2
  kind: count
  experiment: fast15/iterations
  at: {VARIANT: eiovar-deferred}
  conditions: {maps_each_packet: true}
  cause: work
  claims:
    - {id: k64-hits, statement: "Deferred: allocations that k = 64 serves",
       of: {EIOVAR_K: 64}, metric: freelist_hit_percent, unit: "%", published: 25}
    - {id: k64-list, statement: "Deferred: the mean free list at k = 64 is k/2",
       of: {EIOVAR_K: 64}, metric: freelist_mean_ranges, published: 32}
    - {id: unbounded-list, statement: "Deferred: the mean free list with no limit",
       of: {EIOVAR_K: unbounded}, metric: freelist_mean_ranges, published: 128}
    - {id: largest-list, section: 6, statement: The most ranges on the free lists,
       of: {EIOVAR_K: unbounded}, metric: freelist_peak_ranges, at_most: 668}
    - {id: k512-throughput, statement: "Deferred: throughput at k = 512 against k = 64, 6 against 4 Gb/s",
       of: {EIOVAR_K: 512}, over: {EIOVAR_K: 64}, kind: time, metric: throughput_bps, published: 1.5}

- section: 6.2
  at: {VARIANT: eiovar-deferred}
  conditions: {maps_each_packet: true}
  cause: work
  claims:
    - {id: k250-jump, figure: fig8, statement: "Deferred: throughput at k = 250 against k = 240",
       experiment: fast15/freelist, of: {EIOVAR_K: 250}, over: {EIOVAR_K: 240}, kind: time, metric: throughput_bps,
       published: 1.26}
    - {id: k250-search, figure: fig9, statement: "Deferred: the search length at k = 250",
       experiment: fast15/searches, of: {EIOVAR_K: 250}, kind: count, metric: iova_search_steps, published: 0}
    - {id: k240-search, figure: fig9,
       statement: "Deferred: searches are shorter at k = 240 than at 64, read as by 10% or more",
       experiment: fast15/searches, of: {EIOVAR_K: 240}, over: {EIOVAR_K: 64}, kind: count, metric: iova_search_steps,
       at_most: 0.9}

- figure: fig12
  section: 7
  kind: time
  experiment: fast15/clients
  conditions: {maps_each_packet: true}
  cause: work
  claims:
    - {id: memcached-32, statement: "memcached, 32 clients: EiovaR against the tree",
       at: {CLIENTS: 32}, of: {VARIANT: eiovar-strict}, over: {VARIANT: rbtree-strict}, metric: transactions_per_s,
       published: 5.5}
    - {id: clients-cost,
       statement: "The tree's allocations cost more with 32 clients than with one, read as twice or more",
       at: {VARIANT: rbtree-strict}, of: {CLIENTS: 32}, over: {CLIENTS: 1}, metric: alloc_cycles_per_map, at_least: 2}

# Table 2. Broadcom's figures are shaped by its link of 10 Gb/s. Mellanox's link had room.
- figure: fig10
  section: Table 2
  experiment: fast15/messages
  at: {MESSAGE_BYTES: 16384}
  kind: time
  metric: throughput_bps
  conditions: {maps_each_packet: true}
  cause: work
  claims:
    - {id: stream-strict-mellanox, statement: "TCP stream, strict, Mellanox: EiovaR against the tree",
       of: {VARIANT: eiovar-strict}, over: {VARIANT: rbtree-strict}, published: 2.37,
       conditions: {not_link_gbps: 10, spare_link: true}}
    - {id: stream-deferred-mellanox, statement: "TCP stream, deferred, Mellanox: EiovaR against the tree",
       of: {VARIANT: eiovar-deferred}, over: {VARIANT: rbtree-deferred}, published: 1.71,
       conditions: {not_link_gbps: 10, spare_link: true}}
    - {id: stream-strict-broadcom, statement: "TCP stream, strict, Broadcom: EiovaR against the tree",
       of: {VARIANT: eiovar-strict}, over: {VARIANT: rbtree-strict}, published: 2.35, conditions: {link_gbps: 10}}
    - {id: stream-deferred-broadcom, statement: "TCP stream, deferred, Broadcom: EiovaR against the tree",
       of: {VARIANT: eiovar-deferred}, over: {VARIANT: rbtree-deferred}, published: 1, conditions: {link_gbps: 10},
       cause: link}

- figure: table2
  section: Table 2
  experiment: fast15/messages
  at: {MESSAGE_BYTES: 16384}
  kind: count
  metric: iova_search_steps
  conditions: {maps_each_packet: true}
  claims:
    - {id: stream-strict-search,
       statement: "TCP stream, strict: the tree's search length, from one NIC's to the other's",
       of: {VARIANT: rbtree-strict}, no_effect: 0, published: [153, 345]}
    - {id: stream-strict-no-search, statement: "TCP stream, strict: EiovaR's search length",
       of: {VARIANT: eiovar-strict}, published: 0}
    - {id: stream-deferred-search,
       statement: "TCP stream, deferred: the tree's search length, from one NIC's to the other's",
       of: {VARIANT: rbtree-deferred}, no_effect: 0, published: [13, 32]}
    - {id: stream-deferred-no-search, statement: "TCP stream, deferred: EiovaR's search length",
       of: {VARIANT: eiovar-deferred}, published: 0}

- figure: fig10
  section: Table 2
  experiment: fast15/requests
  kind: time
  metric: transactions_per_s
  conditions: {maps_each_packet: true}
  cause: work
  claims:
    - {id: rr-strict-mellanox, statement: "UDP RR, strict, Mellanox: EiovaR against the tree",
       of: {VARIANT: eiovar-strict}, over: {VARIANT: rbtree-strict}, published: 1.27,
       conditions: {not_link_gbps: 10, spare_link: true}}
    - {id: rr-deferred-mellanox, statement: "UDP RR, deferred, Mellanox: EiovaR against the tree",
       of: {VARIANT: eiovar-deferred}, over: {VARIANT: rbtree-deferred}, published: 1.07,
       conditions: {not_link_gbps: 10, spare_link: true}}
    - {id: rr-strict-broadcom, statement: "UDP RR, strict, Broadcom: EiovaR against the tree",
       of: {VARIANT: eiovar-strict}, over: {VARIANT: rbtree-strict}, published: 1.07, conditions: {link_gbps: 10}}
    - {id: rr-deferred-broadcom, statement: "UDP RR, deferred, Broadcom: EiovaR against the tree",
       of: {VARIANT: eiovar-deferred}, over: {VARIANT: rbtree-deferred}, published: 1.02, conditions: {link_gbps: 10}}

- figure: table2
  section: Table 2
  experiment: fast15/requests
  kind: count
  metric: iova_search_steps
  conditions: {maps_each_packet: true}
  claims:
    - {id: rr-strict-search, statement: "UDP RR, strict: the tree's search length, from one NIC's to the other's",
       of: {VARIANT: rbtree-strict}, no_effect: 0, published: [68, 206]}
    - {id: rr-strict-no-search, statement: "UDP RR, strict: EiovaR's search length",
       of: {VARIANT: eiovar-strict}, published: 0}
    - {id: rr-deferred-search, statement: "UDP RR, deferred: the tree's search length, from one NIC's to the other's",
       of: {VARIANT: rbtree-deferred}, no_effect: 0, published: [9, 32]}
    - {id: rr-deferred-no-search, statement: "UDP RR, deferred: EiovaR's search length",
       of: {VARIANT: eiovar-deferred}, published: 0}

- figure: fig10
  section: Table 2
  experiment: fast15/web
  at: {FILE_BYTES: 1048576}
  kind: time
  metric: transactions_per_s
  conditions: {maps_each_packet: true}
  cause: work
  claims:
    - {id: apache-1mb-strict-mellanox, statement: "Apache 1 MB, strict, Mellanox: EiovaR against the tree",
       of: {VARIANT: eiovar-strict}, over: {VARIANT: rbtree-strict}, published: 3.65,
       conditions: {not_link_gbps: 10, spare_link: true}}
    - {id: apache-1mb-deferred-mellanox, statement: "Apache 1 MB, deferred, Mellanox: EiovaR against the tree",
       of: {VARIANT: eiovar-deferred}, over: {VARIANT: rbtree-deferred}, published: 1.21,
       conditions: {not_link_gbps: 10, spare_link: true}}
    - {id: apache-1mb-strict-broadcom, statement: "Apache 1 MB, strict, Broadcom: EiovaR against the tree",
       of: {VARIANT: eiovar-strict}, over: {VARIANT: rbtree-strict}, published: 1.22, conditions: {link_gbps: 10}}
    - {id: apache-1mb-deferred-broadcom, statement: "Apache 1 MB, deferred, Broadcom: EiovaR against the tree",
       of: {VARIANT: eiovar-deferred}, over: {VARIANT: rbtree-deferred}, published: 1, conditions: {link_gbps: 10},
       cause: link}

- figure: table2
  section: Table 2
  experiment: fast15/web
  at: {FILE_BYTES: 1048576}
  kind: count
  metric: iova_search_steps
  conditions: {maps_each_packet: true}
  claims:
    - {id: apache-1mb-strict-search,
       statement: "Apache 1 MB, strict: the tree's search length, from one NIC's to the other's",
       of: {VARIANT: rbtree-strict}, no_effect: 0, published: [27, 381]}
    - {id: apache-1mb-strict-no-search, statement: "Apache 1 MB, strict: EiovaR's search length",
       of: {VARIANT: eiovar-strict}, published: 0}
    - {id: apache-1mb-deferred-search,
       statement: "Apache 1 MB, deferred: the tree's search length, from one NIC's to the other's",
       of: {VARIANT: rbtree-deferred}, no_effect: 0, published: [9, 30]}
    - {id: apache-1mb-deferred-no-search, statement: "Apache 1 MB, deferred: EiovaR's search length",
       of: {VARIANT: eiovar-deferred}, published: 0}

- figure: fig10
  section: Table 2
  experiment: fast15/web
  at: {FILE_BYTES: 1024}
  kind: time
  metric: transactions_per_s
  conditions: {maps_each_packet: true}
  cause: work
  claims:
    - {id: apache-1kb-strict-mellanox, statement: "Apache 1 KB, strict, Mellanox: EiovaR against the tree",
       of: {VARIANT: eiovar-strict}, over: {VARIANT: rbtree-strict}, published: 2.35,
       conditions: {not_link_gbps: 10, spare_link: true}}
    - {id: apache-1kb-deferred-mellanox, statement: "Apache 1 KB, deferred, Mellanox: EiovaR against the tree",
       of: {VARIANT: eiovar-deferred}, over: {VARIANT: rbtree-deferred}, published: 1.11,
       conditions: {not_link_gbps: 10, spare_link: true}}
    - {id: apache-1kb-strict-broadcom, statement: "Apache 1 KB, strict, Broadcom: EiovaR against the tree",
       of: {VARIANT: eiovar-strict}, over: {VARIANT: rbtree-strict}, published: 1.16, conditions: {link_gbps: 10}}
    - {id: apache-1kb-deferred-broadcom, statement: "Apache 1 KB, deferred, Broadcom: EiovaR against the tree",
       of: {VARIANT: eiovar-deferred}, over: {VARIANT: rbtree-deferred}, published: 1.1, conditions: {link_gbps: 10}}

- figure: table2
  section: Table 2
  experiment: fast15/web
  at: {FILE_BYTES: 1024}
  kind: count
  metric: iova_search_steps
  conditions: {maps_each_packet: true}
  claims:
    - {id: apache-1kb-strict-search,
       statement: "Apache 1 KB, strict: the tree's search length, from one NIC's to the other's",
       of: {VARIANT: rbtree-strict}, no_effect: 0, published: [39, 1078]}
    - {id: apache-1kb-strict-no-search, statement: "Apache 1 KB, strict: EiovaR's search length",
       of: {VARIANT: eiovar-strict}, published: 0}
    - {id: apache-1kb-deferred-search,
       statement: "Apache 1 KB, deferred: the tree's search length, from one NIC's to the other's",
       of: {VARIANT: rbtree-deferred}, no_effect: 0, published: [9, 33]}
    - {id: apache-1kb-deferred-no-search, statement: "Apache 1 KB, deferred: EiovaR's search length",
       of: {VARIANT: eiovar-deferred}, published: 0}

- figure: fig10
  section: Table 2
  experiment: fast15/clients
  at: {CLIENTS: 16}
  kind: time
  metric: transactions_per_s
  conditions: {maps_each_packet: true}
  cause: work
  claims:
    - {id: memcached-strict-mellanox, statement: "memcached, strict, Mellanox: EiovaR against the tree",
       of: {VARIANT: eiovar-strict}, over: {VARIANT: rbtree-strict}, published: 4.58,
       conditions: {not_link_gbps: 10, spare_link: true}}
    - {id: memcached-deferred-mellanox, statement: "memcached, deferred, Mellanox: EiovaR against the tree",
       of: {VARIANT: eiovar-deferred}, over: {VARIANT: rbtree-deferred}, published: 1.25,
       conditions: {not_link_gbps: 10, spare_link: true}}
    - {id: memcached-strict-broadcom, statement: "memcached, strict, Broadcom: EiovaR against the tree",
       of: {VARIANT: eiovar-strict}, over: {VARIANT: rbtree-strict}, published: 1.4, conditions: {link_gbps: 10}}
    - {id: memcached-deferred-broadcom, statement: "memcached, deferred, Broadcom: EiovaR against the tree",
       of: {VARIANT: eiovar-deferred}, over: {VARIANT: rbtree-deferred}, published: 1.05, conditions: {link_gbps: 10}}

- figure: table2
  section: Table 2
  experiment: fast15/clients
  at: {CLIENTS: 16}
  kind: count
  metric: iova_search_steps
  conditions: {maps_each_packet: true}
  claims:
    - {id: memcached-strict-search,
       statement: "memcached, strict: the tree's search length, from one NIC's to the other's",
       of: {VARIANT: rbtree-strict}, no_effect: 0, published: [128, 893]}
    - {id: memcached-strict-no-search, statement: "memcached, strict: EiovaR's search length",
       of: {VARIANT: eiovar-strict}, published: 0}
    - {id: memcached-deferred-search,
       statement: "memcached, deferred: the tree's search length, from one NIC's to the other's",
       of: {VARIANT: rbtree-deferred}, no_effect: 0, published: [9, 33]}
    - {id: memcached-deferred-no-search, statement: "memcached, deferred: EiovaR's search length",
       of: {VARIANT: eiovar-deferred}, published: 0}

- figure: table3
  section: Table 3
  kind: time
  needs: a FreeBSD DUT, which is not built, since today's FreeBSD has the authors' own fix
  unit: " cycles"
  cause: work
  claims:
    - {id: freebsd-map-iova, statement: "Map: allocating the IOVA", published: 1103}
    - {id: freebsd-map-rest, statement: "Map: all the rest", published: 8557}
    - {id: freebsd-map, statement: "Map: total", published: 9660}
    - {id: freebsd-unmap-iova, statement: "Unmap: freeing the IOVA", published: 2178}
    - {id: freebsd-unmap-rest, statement: "Unmap: all the rest", published: 13825}
    - {id: freebsd-unmap, statement: "Unmap: total", published: 16003}
