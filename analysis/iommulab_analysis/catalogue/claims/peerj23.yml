---
# RATE is a share of the link, so only a link of the paper's 200 Gb/s offers the paper's rates.
- section: Data rate and IOTLB wall
  experiment: peerj23/rate
  kind: time
  metric: throughput_bps
  at: {MTU: 1500, RATE: 100}
  cause: misses
  claims:
    - {id: off-rate, figure: fig1, statement: "MTU 1,500: off reaches 185 of 200 Gb/s",
       of: {VARIANT: "off"}, metric: link_percent, unit: "%", published: 92.5, conditions: {link_gbps: 200, cores: 16},
       cause: link, constant: frame_ns}
    - {id: on-rate, figure: fig1, statement: "MTU 1,500: 150 Gb/s with the IOMMU against 185 without",
       of: {VARIANT: lazy}, over: {VARIANT: "off"}, published: 0.81, below: {VARIANT: lazy, RATE: 50},
       conditions: {link_gbps: 200, cores: 16, iommu: intel}}
    - {id: on-cpu, figure: fig1, statement: CPU with the IOMMU at the link's full rate,
       of: {VARIANT: lazy}, metric: cpu_percent, unit: "%", at_most: 60,
       conditions: {link_gbps: 200, cores: 16, iommu: intel}}
    - {id: below-wall, figure: fig2, statement: "MTU 1,500: nothing is lost at 100 Gb/s, below the wall at 130",
       at: {RATE: 50}, of: {VARIANT: lazy}, over: {VARIANT: "off"}, published: 1,
       conditions: {link_gbps: 200, cores: 16, iommu: intel},
       differs_since: &below_wall "its NIC waits for one walk at a time, and meets the wall sooner"}
    - {id: misses-1500, figure: fig2, statement: "Misses per MiB at MTU 1,500",
       at: {RATE: 50}, of: {VARIANT: lazy}, kind: count, metric: iotlb_misses_per_mib, published: 420,
       conditions: {link_gbps: [0, 200], iommu: intel}}
    - {id: misses-step, figure: fig2, statement: "Misses step up past the wall, read as by 10% or more",
       at: {VARIANT: lazy}, of: {RATE: 100}, over: {RATE: 50}, kind: count, metric: iotlb_misses_per_mib, at_least: 1.1,
       conditions: {link_gbps: 200, cores: 16, iommu: intel},
       differs_since: *below_wall}
    - {id: later-wall, figure: fig3, statement: "MTU 3,690: nothing is lost up to the wall at 150 Gb/s",
       at: {MTU: 3690, RATE: 75}, of: {VARIANT: lazy}, over: {VARIANT: "off"}, published: 1,
       conditions: {link_gbps: 200, cores: 16, iommu: intel},
       differs_since: *below_wall}
    - {id: misses-3690, figure: fig3, statement: "Misses per MiB at MTU 3,690",
       at: {MTU: 3690, RATE: 50}, of: {VARIANT: lazy}, kind: count, metric: iotlb_misses_per_mib, published: 360,
       conditions: {link_gbps: [0, 200], iommu: intel}}
    - {id: fewer-at-3690, figure: fig3, statement: "Misses at MTU 3,690 against 1,500",
       at: {VARIANT: lazy, RATE: 50}, of: {MTU: 3690}, over: {MTU: 1500}, kind: count, metric: iotlb_misses_per_mib,
       published: 0.857}

- section: Effect of MTU size
  experiment: peerj23/mtu
  cause: misses
  claims:
    - {id: fewer-at-9000, figure: fig4,
       statement: "Misses fall as the MTU grows, read as by 10% or more from 1,500 to 9,000",
       at: {VARIANT: lazy, RATE: 50}, of: {MTU: 9000}, over: {MTU: 1500}, kind: count, metric: iotlb_misses_per_mib,
       at_most: 0.9}
    - {id: overload-drop, figure: fig5, statement: Overloaded throughput falls by up to 20%,
       at: {MTU: 1500, RATE: 100}, of: {VARIANT: lazy}, over: {VARIANT: "off"}, kind: time, metric: throughput_bps,
       published: 0.8, conditions: {link_gbps: 200, cores: 16, iommu: intel}}
    - {id: ice-lake-100g, figure: fig8, section: Different processors,
       statement: Misses per MiB on Ice Lake at 100 Gb/s,
       of: {cpu: Gold 63, VARIANT: lazy, MTU: 1500, RATE: 100}, kind: count, metric: iotlb_misses_per_mib,
       published: 500, conditions: {link_gbps: 100}}
    - {id: mlx5-against-ice, figure: fig10, section: Different NICs, statement: mlx5's misses against ice's,
       at: {VARIANT: lazy, MTU: 1500, RATE: 100}, of: {nic: mlx5}, over: {nic: ice}, kind: count,
       metric: iotlb_misses_per_mib, at_most: 1, conditions: {link_gbps: 100}}

- section: Large receive offload
  figure: fig6
  experiment: peerj23/lro
  at: {VARIANT: lazy, MTU: 1500, RATE: 100}
  of: {LRO: "on"}
  over: {LRO: "off"}
  cause: misses
  claims:
    - {id: lro-misses, statement: "LRO lowers misses at MTU 1,500, read as by 10% or more",
       kind: count, metric: iotlb_misses_per_mib, at_most: 0.9}
    - {id: lro-throughput, statement: LRO leaves throughput unchanged, kind: time, metric: throughput_bps, published: 1,
       conditions: {link_gbps: 200, cores: 16, iommu: intel}}
    - {id: epyc-lro, figure: fig9, section: Different processors,
       statement: "Without an IOMMU, LRO raises EPYC's throughput, read as by 10% or more",
       at: {cpu: EPYC, VARIANT: "off"}, kind: time, metric: throughput_bps, at_least: 1.1, conditions: {link_gbps: 200},
       cause: work}

- section: TX & TCP segmentation offload
  figure: fig7
  experiment: peerj23/tso
  kind: count
  metric: iotlb_misses_per_mib
  at: {VARIANT: lazy}
  cause: misses
  claims:
    - {id: tso-1500, statement: "Misses per MiB with TSO at MTU 1,500", of: {TSO: "on", MTU: 1500}, published: 300,
       conditions: {iommu: intel}}
    - {id: tso-9000, statement: "Misses per MiB with TSO at MTU 9,000", of: {TSO: "on", MTU: 9000}, published: 300,
       conditions: {iommu: intel}}
    - {id: tso-constant, statement: "With TSO, the MTU leaves misses unchanged",
       at: {TSO: "on"}, of: {MTU: 9000}, over: {MTU: 1500}, published: 1}
    - {id: sender-drop, statement: "Without TSO, the sender loses more than the receiver's 20%",
       at: {TSO: "off", MTU: 1500}, over: {VARIANT: "off"}, kind: time, metric: throughput_bps, at_most: 0.8,
       conditions: {link_gbps: 200, cores: 16, iommu: intel}}

- section: Other workloads
  kind: count
  metric: iotlb_misses_per_mib
  claims:
    - {id: drops, figure: fig11, statement: Dropping 3% of packets raises misses up to 2.5 times,
       experiment: peerj23/drops, of: {DROP_PERCENT: 3}, over: {DROP_PERCENT: 0}, published: 2.5}
    - {id: memcached, figure: fig12, statement: "memcached's misses per MiB, at MTU 1,500",
       experiment: peerj23/memcached, of: {MTU: 1500}, published: [450, 500], conditions: {iommu: intel}}

- section: Evaluation
  kind: time
  metric: throughput_bps
  cause: misses
  claims:
    - {id: huge-recovers, figure: fig13, statement: "Huge mappings against small ones, a drop of 5% against one of 20%",
       experiment: peerj23/huge-rate, at: {RATE: 100}, of: {VARIANT: hugepage}, over: {VARIANT: lazy}, published: 1.19,
       conditions: {link_gbps: 200, cores: 16, iommu: intel}}
    - {id: huge-drop, figure: fig14, statement: "Huge mappings against off, at MTU 1,500",
       experiment: peerj23/huge-mtu, at: {MTU: 1500}, of: {VARIANT: hugepage}, over: {VARIANT: "off"}, published: 0.95,
       conditions: {link_gbps: 200, cores: 16, iommu: intel}}
    - {id: huge-misses, figure: fig14, statement: Small mappings miss up to 10 times as often as huge ones,
       experiment: peerj23/huge-mtu, at: {MTU: 1500}, of: {VARIANT: lazy}, over: {VARIANT: hugepage}, kind: count,
       metric: iotlb_misses_per_mib, published: 10}
    - {id: huge-cost, figure: fig15, statement: The allocation cost for each 4 KiB is similar with huge pages,
       experiment: peerj23/huge-cost, of: {VARIANT: hugepage}, over: {VARIANT: lazy}, metric: page_allocation_s,
       published: 1, cause: work}

- section: Buffer shuffling
  figure: fig16
  experiment: peerj23/shuffling
  kind: count
  metric: iotlb_misses_per_mib
  trend: elapsed
  at: {HUGE_ORDERED: "off"}
  conditions: {seconds: 600}
  differs_since: only hardware is fast enough for a load of ten minutes
  claims:
    - {id: no-pool-flat, statement: "Without a pool, misses stay as they are over a run",
       of: {HUGE_POOL: 0}, published: 1}
    - {id: pool-creeps, statement: "With a pool, misses creep up over ten minutes, read as by 10% or more",
       of: {HUGE_POOL: 256}, at_least: 1.1}

- kind: time
  cause: misses
  claims:
    - {id: large-mtu-drop, figure: fig18, section: Appendix A,
       statement: "The IOMMU costs throughput at large MTUs too, read as 10% or more at 6,000",
       experiment: peerj23/fine-mtu, at: {MTU: 6000}, of: {VARIANT: lazy}, over: {VARIANT: "off"},
       metric: throughput_bps, at_most: 0.9, conditions: {link_gbps: 200, cores: 16, iommu: intel}}
    - {id: dpdk-pages, figure: fig19, section: Appendix B,
       statement: "DPDK is slower on 4 KiB pages than on 2 MiB, read as by 10% or more",
       experiment: peerj23/dpdk, at: {FRAME_BYTES: 1500}, of: {PAGE_KIB: 4}, over: {PAGE_KIB: 2048},
       metric: throughput_bps, at_most: 0.9, conditions: {link_gbps: 200, cores: 16, iommu: intel},
       differs_since: only hardware is fast enough for sixteen cores that poll without a pause}
