# shellcheck shell=bash
# DEVICE: prints the other devices in use in its IOMMU group. VFIO takes a group whole, but for its bridges.
for mate in "$1"/iommu_group/devices/*; do
    [ "$mate" -ef "$1" ] || [ ! -e "$mate/driver" ] || [ -e "$mate/pci_bus" ] || echo "${mate##*/}"
done
