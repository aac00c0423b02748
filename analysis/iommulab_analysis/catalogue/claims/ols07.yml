---
- figure: fig2
  section: 2.1
  kind: time
  experiment: ols07/native
  of: {VARIANT: nextfit}
  over: {VARIANT: "off"}
  at: {MESSAGE_BYTES: 16384}
  conditions: {spare_cpu: true, maps_each_packet: true}
  cause: work
  claims:
    - {id: native-throughput, statement: "Native: the IOMMU leaves throughput unchanged",
       metric: throughput_bps, published: 1, cause: link}
    - {id: native-cpu, figure: fig3, statement: "Native: CPU with the IOMMU is usually 30% higher, at most 60%",
       metric: cpu_percent, published: [1.3, 1.6]}

# The paper says only that its disk's results were comparable to the network's, so these are the two above.
- figure: fig2
  section: 2.1
  kind: time
  experiment: disk/variants
  drawn_in: disk-front
  of: {VARIANT: nextfit}
  over: {VARIANT: "off"}
  conditions: {spare_cpu: true}
  claims:
    - {id: disk-throughput, statement: "Disk, like the network: the IOMMU leaves throughput unchanged",
       metric: throughput_bps, published: 1, cause: disk}
    - {id: disk-cpu, figure: fig3, statement: "Disk, like the network: CPU with the IOMMU is 30 to 60% higher",
       metric: cpu_percent, published: [1.3, 1.6], cause: work}
- section: 2.1
  kind: time
  experiment: ols07/dom0
  of: {VARIANT: strict}
  over: {VARIANT: "off"}
  cause: work
  claims:
    - {id: dom0-throughput, figure: fig4, statement: "dom0: throughput is unchanged from 1,024 B",
       at: {MESSAGE_BYTES: 1024}, metric: throughput_bps, published: 1, conditions: {spare_cpu: true}, cause: link}
    - {id: dom0-small, figure: fig4, statement: "dom0: throughput is clearly lower at 64 B, read as 10% or more",
       at: {MESSAGE_BYTES: 64}, metric: throughput_bps, at_most: 0.9,
       differs_since: &dom0_small "today's Xen maps dom0's memory once, and not each buffer"}
    - {id: dom0-cpu, figure: fig5, statement: "dom0: CPU with the IOMMU, from 1,024 B",
       at: {MESSAGE_BYTES: 1024}, metric: cpu_percent, published: [1.4, 1.6], conditions: {spare_cpu: true},
       differs_since: *dom0_small}

- section: 2.1
  kind: time
  experiment: ols07/domu
  of: {VARIANT: strict}
  over: {VARIANT: "off"}
  cause: work
  claims:
    - {id: domu-throughput, figure: fig6, statement: "domU: throughput below 512 B falls by up to 15%",
       at: {MESSAGE_BYTES: 64}, metric: throughput_bps, published: 0.85,
       differs_since: &domu_throughput "today's Xen copies a received packet to its guest, and maps nothing for it"}
    - {id: domu-cpu, figure: fig7, statement: "domU: CPU for larger messages rises by up to 40%",
       at: {MESSAGE_BYTES: 16384}, metric: cpu_percent, published: 1.4, conditions: {spare_cpu: true},
       differs_since: *domu_throughput}

- figure: fig3
  section: 4.2
  kind: count
  experiment: designs/nextfit
  conditions: {maps_each_packet: true}
  claims:
    - {id: single-entry, statement: Map requests that are for one entry,
       of: {VARIANT: nextfit}, metric: single_page_maps_percent, unit: "%", at_least: 99}

- figure: fig5
  claims:
    - {id: multicalls, section: 4.2, kind: time, cause: work, statement: Batching Xen's map requests gains nothing,
       published: 1, unit: x,
       needs: "multicalls, which are not built, since Xen no longer makes a hypercall for each buffer"}
    - {id: grant-tables, section: 4.4, kind: count, statement: Hypercalls that a map saves if a grant makes it,
       published: 1,
       needs: "a Xen that maps apart from its grants, which is not built, since today's maps each page as it is granted"}
