# shellcheck shell=bash
# Prints a line for each NVMe disk, with the fields of survey.Disk. `list_disks` is a function of find_disk.sh.
list_disks | while read -r pci serial name; do
    device=/sys/bus/pci/devices/$pci
    group_type=$(cat "$device/iommu_group/type" 2>/dev/null || echo none)
    read -r model < <(cat "$device"/nvme/*/model)
    echo "$name $serial $pci $group_type ${model:-unknown}"
done
