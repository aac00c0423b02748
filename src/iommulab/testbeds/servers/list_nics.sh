# shellcheck shell=bash
# Prints a line for each NIC, with the fields of survey.Nic. `ports` is a function of find-nic.
ports | while read -r name mac pci; do
    path=/sys/class/net/$name
    device=/sys/bus/pci/devices/$pci
    group_type=$(cat "$device/iommu_group/type" 2>/dev/null || echo none)
    model=$(cat "$device/vendor" "$device/device" 2>/dev/null | tr -d '\n' | grep . || echo unknown)
    carrier=$(cat "$path/carrier" 2>/dev/null || echo down)
    speed=$(cat "$path/speed" 2>/dev/null || echo -1)
    driver=$(readlink "$path/device/driver" || echo none)
    echo "$name $mac $pci $group_type $model $carrier $speed ${driver##*/}"
done
