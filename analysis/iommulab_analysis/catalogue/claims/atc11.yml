---
# The paper's native off runs at the line's rate, so a share of that rate is a ratio to it.
- figure: table1
  section: 1
  kind: time
  experiment: atc11/stream
  metric: throughput_bps
  over: {VARIANT: "off", SETTING: native}
  conditions: {spare_cpu: true, maps_each_packet: true, iommu: intel}
  cause: work
  claims:
    - {id: native-strict, statement: Native strict against the line's rate,
       of: {VARIANT: magazine-strict, SETTING: native}, published: 0.43, cause: invalidation}
    - {id: native-deferred, statement: Native deferred against the line's rate,
       of: {VARIANT: magazine-percpu, SETTING: native}, published: 0.91,
       above: {VARIANT: magazine-strict, SETTING: native}, cause: invalidation}
    - {id: native-optimistic, statement: Native optimistic against the line's rate,
       of: {VARIANT: optimistic, QUOTA: 4096, SETTING: native}, published: 1,
       above: {VARIANT: magazine-percpu, SETTING: native}}
    - {id: samecore-deferred, statement: Samecore deferred against the line's rate,
       of: {VARIANT: magazine-percpu, SETTING: samecore}, published: 0.11,
       below: {VARIANT: magazine-percpu, SETTING: native}}
    - {id: samecore-optimistic, statement: Samecore optimistic against the line's rate,
       of: {VARIANT: optimistic, QUOTA: 4096, SETTING: samecore}, published: 0.82,
       above: {VARIANT: magazine-percpu, SETTING: samecore}}
    - {id: sidecore-optimistic, statement: Sidecore optimistic against the line's rate,
       of: {VARIANT: optimistic, QUOTA: 4096, SETTING: sidecore}, published: 1,
       above: {VARIANT: optimistic, QUOTA: 4096, SETTING: samecore}, cause: sidecore}

- figure: fig3
  section: 6.3
  kind: time
  experiment: atc11/stream
  metric: throughput_bps
  conditions: {maps_each_packet: true, iommu: intel}
  cause: work
  claims:
    - {id: samecore-strict, section: 1, statement: "Strict: samecore against native",
       at: {VARIANT: magazine-strict}, of: {SETTING: samecore}, over: {SETTING: native}, at_most: 0.25}
    - {id: sidecore-strict, section: 4, statement: "Strict: sidecore against native",
       at: {VARIANT: magazine-strict}, of: {SETTING: sidecore}, over: {SETTING: native}, published: 0.69,
       above: {SETTING: samecore}, cause: sidecore}
    - {id: sidecore-gain-deferred, section: 1, statement: "Deferred: sidecore against samecore",
       at: {VARIANT: magazine-percpu}, of: {SETTING: sidecore}, over: {SETTING: samecore}, published: 5,
       cause: sidecore}
    - {id: shared-gain, statement: "Native: shared adds 2 to 5 points to strict's 43%",
       at: {SETTING: native}, of: {VARIANT: shared}, over: {VARIANT: magazine-strict}, published: [1.047, 1.116]}
    - {id: async-gain, statement: "Native: async adds 2 to 5 points to shared's 45 to 48%",
       at: {SETTING: native}, of: {VARIANT: async}, over: {VARIANT: shared}, published: [1.042, 1.111],
       cause: invalidation}
    - {id: samecore-shared, statement: "Samecore: shared gains nothing on strict",
       at: {SETTING: samecore}, of: {VARIANT: shared}, over: {VARIANT: magazine-strict}, published: 1}
    - {id: optimistic-cpu, section: 1, statement: "Native: optimistic's CPU against deferred's",
       at: {SETTING: native}, of: {VARIANT: optimistic, QUOTA: 4096}, over: {VARIANT: magazine-percpu},
       metric: cpu_percent, published: 0.6, conditions: {spare_cpu: true}}

- figure: table2
  experiment: atc11/cycles
  kind: count
  metric: stale_mappings_peak
  at: {SETTING: native}
  cause: timer
  claims:
    - {id: strict-stale, section: 5, statement: Stale mappings under strict, of: {VARIANT: magazine-strict}, at_most: 0}
    - {id: shared-stale, section: 5, statement: Stale mappings under shared, of: {VARIANT: shared}, at_most: 0}
    - {id: async-stale, section: 3.2, statement: Stale mappings under async, of: {VARIANT: async}, at_most: 2}
    - {id: opt256-stale, section: 6.1, statement: Stale mappings under opt256,
       of: {VARIANT: optimistic, QUOTA: 256}, at_most: 256}
    - {id: opt4096-stale, section: 6.1, statement: Stale mappings under opt4096,
       of: {VARIANT: optimistic, QUOTA: 4096}, at_most: 4096}
    - {id: optimistic-hits, section: 3.4, statement: Maps that optimistic serves from a kept mapping at 10 ms,
       of: {VARIANT: optimistic, QUOTA: 4096}, metric: reuse_hit_percent, unit: "%", published: 92,
       above: {VARIANT: shared}, conditions: {maps_each_packet: true}}
    - {id: deferred-life, section: 6.1, statement: A stale mapping's life under deferred,
       of: {VARIANT: magazine-percpu}, kind: time, metric: stale_window_s, scale: 1000, unit: " ms", at_most: 10}
    - {id: optimistic-life, section: 6.1, statement: A stale mapping's life under optimistic,
       of: {VARIANT: optimistic, QUOTA: 256}, kind: time, metric: stale_window_s, scale: 1000, unit: " ms", at_most: 10}

- figure: fig2
  experiment: atc11/cycles
  kind: time
  at: {VARIANT: magazine-strict}
  conditions: {maps_each_packet: true, iommu: intel}
  cause: invalidation
  claims:
    - {id: invalidation-share, section: 3.2, statement: Invalidation's share of a native unmap,
       of: {SETTING: native}, metric: unmap_invalidation_percent, unit: "%", at_least: 40}
    - {id: sidecore-invalidation, section: 6.2,
       statement: "The sidecore cuts invalidation's cycles sharply, read as to half or less",
       of: {SETTING: sidecore}, over: {SETTING: samecore}, metric: invalidation_cycles_per_unmap, at_most: 0.5,
       cause: sidecore}

- figure: fig4
  section: 6.3
  experiment: atc11/latency
  kind: time
  metric: latency_s
  over: {VARIANT: "off", SETTING: native}
  conditions: {maps_each_packet: true, iommu: intel}
  cause: work
  claims:
    - {id: guest-latency, statement: A guest's latency with no vIOMMU against native,
       of: {VARIANT: "off", SETTING: samecore}, published: 1.2}
    - {id: deferred-latency, statement: Native deferred has the latency of off,
       of: {VARIANT: magazine-percpu, SETTING: native}, published: 1, cause: round-trip}

- figure: fig5
  section: 6.3
  experiment: atc11/oltp
  kind: time
  metric: transactions_per_s
  conditions: {maps_each_packet: true, iommu: intel}
  cause: work
  claims:
    - {id: mysql-sidecore, statement: "MySQL, deferred: sidecore against samecore",
       at: {VARIANT: magazine-percpu}, of: {SETTING: sidecore}, over: {SETTING: samecore}, published: 1.52,
       cause: sidecore}
    - {id: mysql-sidecore-optimistic, statement: "MySQL, optimistic: sidecore against samecore",
       at: {VARIANT: optimistic, QUOTA: 4096}, of: {SETTING: sidecore}, over: {SETTING: samecore}, published: 1.12,
       cause: sidecore}
    - {id: mysql-samecore-optimistic, statement: "MySQL, samecore: opt4096 against deferred",
       at: {SETTING: samecore}, of: {VARIANT: optimistic, QUOTA: 4096}, over: {VARIANT: magazine-percpu},
       published: 1.5}
    - {id: mysql-optimistic, statement: "MySQL, sidecore: opt4096 against deferred",
       at: {SETTING: sidecore}, of: {VARIANT: optimistic, QUOTA: 4096}, over: {VARIANT: magazine-percpu},
       published: 1.07, cause: sidecore}
    - {id: mysql-guest, statement: "MySQL: a guest with no vIOMMU against native",
       at: {VARIANT: "off"}, of: {SETTING: samecore}, over: {SETTING: native}, published: 0.86}
    - {id: mysql-best, statement: "MySQL, sidecore: opt4096 against no vIOMMU",
       at: {SETTING: sidecore}, of: {VARIANT: optimistic, QUOTA: 4096}, over: {VARIANT: "off"}, published: 0.97,
       cause: sidecore}

- figure: fig6
  section: 6.3
  experiment: atc11/apache
  kind: time
  metric: transactions_per_s
  conditions: {maps_each_packet: true, iommu: intel}
  cause: work
  claims:
    - {id: apache-sidecore, statement: "Apache, deferred: sidecore against samecore",
       at: {VARIANT: magazine-percpu}, of: {SETTING: sidecore}, over: {SETTING: samecore}, published: 1.63,
       cause: sidecore}
    - {id: apache-sidecore-optimistic, statement: "Apache, optimistic: sidecore against samecore",
       at: {VARIANT: optimistic, QUOTA: 4096}, of: {SETTING: sidecore}, over: {SETTING: samecore}, published: 1.1,
       cause: sidecore}
    - {id: apache-samecore-optimistic, statement: "Apache, samecore: opt4096 against deferred",
       at: {SETTING: samecore}, of: {VARIANT: optimistic, QUOTA: 4096}, over: {VARIANT: magazine-percpu},
       published: 1.5}
    - {id: apache-optimistic, statement: "Apache, sidecore: opt4096 against deferred",
       at: {SETTING: sidecore}, of: {VARIANT: optimistic, QUOTA: 4096}, over: {VARIANT: magazine-percpu},
       published: 1.04, cause: sidecore}
    - {id: apache-guest, statement: "Apache: a guest with no vIOMMU against native",
       at: {VARIANT: "off"}, of: {SETTING: samecore}, over: {SETTING: native}, published: 0.68}
    - {id: apache-best, statement: "Apache, sidecore: opt4096 against no vIOMMU",
       at: {SETTING: sidecore}, of: {VARIANT: optimistic, QUOTA: 4096}, over: {VARIANT: "off"}, published: 0.97,
       cause: sidecore}

- figure: table3
  section: 6.4
  experiment: atc11/vcpus
  kind: time
  metric: throughput_bps
  of: {CORES: 2}
  over: {CORES: 1}
  conditions: {maps_each_packet: true, iommu: intel}
  cause: contention
  claims:
    - {id: samecore-vcpus, statement: "Samecore: two vCPUs against one", at: {SETTING: samecore}, published: 1.5}
    - {id: sidecore-vcpus, statement: "Sidecore: two vCPUs against one", at: {SETTING: sidecore}, published: 1.5}

- figure: fig7
  section: 6.4
  experiment: atc11/sidecore
  kind: time
  metric: map_and_unmap_cycles
  at: {SETTING: sidecore}
  over: {SIDECORE_CPU: near, SIDECORE_SLEEP_US: 0}
  conditions: {maps_each_packet: true, iommu: intel}
  cause: sidecore
  claims:
    - {id: far-throughput, statement: Throughput with the sidecore on another package,
       of: {SIDECORE_CPU: far, SIDECORE_SLEEP_US: 0}, metric: throughput_bps, published: 0.75,
       conditions: {packages: 2}}
    - {id: far-cycles, statement: Cycles of map and unmap with the sidecore on another package,
       of: {SIDECORE_CPU: far, SIDECORE_SLEEP_US: 0}, published: 1.23, conditions: {packages: 2}}
    - {id: sleeping-cycles, statement: Cycles of map and unmap with a sidecore that sleeps,
       of: {SIDECORE_CPU: near, SIDECORE_SLEEP_US: 50}, published: 1.13}
