---
# What the shipped experiments and the read-back need on both hosts.
tools_packages:
  - dpdk-dev # for dpdk-testpmd
  - ethtool
  - iperf
  - iproute2
  - libmemcached-tools # for memcaslap
  - memcached
  - procps
# What only some experiments need. Where one cannot be installed, those are not measurable.
tools_workload_packages:
  - apache2-bin
  - apache2-utils # for ab
  - fio
  - iperf3
  - mariadb-client-core
  - mariadb-server-core
  - netperf
  - nfs-kernel-server
  - sysbench
# What a DUT with no generator needs, in place of both lists.
tools_alone_packages:
  - fio
  - iproute2
  - procps
# What the user's own experiments need.
tools_extra_packages: "{{ iommulab_packages | default([]) }}"
