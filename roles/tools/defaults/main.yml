---
# What the shipped experiments and the read-back need on both hosts.
tools_packages:
  - ethtool
  - iperf
  - iproute2
  - procps
# What the user's own experiments need.
tools_extra_packages: "{{ iommulab_packages | default([]) }}"
