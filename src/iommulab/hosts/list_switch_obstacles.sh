# shellcheck shell=bash
# PCI: after find_disk.sh, prints each reason why the drivers of this device's IOMMU group must stay bound.
pci=$1
device=/sys/bus/pci/devices/$pci

# The interfaces that connections and network file systems use. SSH, NFS and iSCSI are among those.
list_busy_interfaces() {
    {
        ss -Htn state established | while read -r _ _ here there _; do
            here=${here%:*} there=${there%:*}
            echo "address show to ${here//[][]/}"
            echo "route get ${there//[][]/}"
        done
        sed -n 's/.*[ ,]addr=\([^, ]*\).*/route get \1/p' /proc/mounts
    } | sed 's/::ffff://; s/%.*//' | sort -u | ip -force -oneline -batch - 2>/dev/null |
        sed -n 's/^[0-9]*: \([^ ]*\) .*/\1/p; s/.* dev \([^ ]*\).*/\1/p'
}
busy=$(list_busy_interfaces)

for member in "$device"/iommu_group/devices/*; do
    name=${member##*/}
    read -r class <"$member/class"
    # A bridge does no DMA, and may stay.
    [[ -e $member/driver && $class != 0x06* ]] || continue
    [[ $name = "$pci" || $class = 0x0200* ]] || echo "$name shares the test device's IOMMU group"
    list_disk_users "$member"
    if read -r functions 2>/dev/null <"$member/sriov_numvfs" && [ "$functions" != 0 ]; then
        echo "$name has virtual functions"
    fi
    for port in "$member"/net/* "$member"/virtio*/net/*; do
        [ -e "$port" ] || continue
        interface=${port##*/}
        [[ $'\n'$busy$'\n' != *$'\n'"$interface"$'\n'* ]] || echo "$interface carries a connection or a file system"
        for upper in "$port"/upper_*; do
            [ ! -e "$upper" ] || echo "${upper##*/upper_} runs on $interface"
        done
        if [[ $name != "$pci" && $(ip -oneline address show dev "$interface" scope global) ]]; then
            echo "$interface shares the test device's IOMMU group, and has an address"
        fi
    done
done

if read -r capabilities 2>/dev/null <"$device/iommu/intel-iommu/cap"; then
    read -r extended <"$device/iommu/intel-iommu/ecap"
    read -r type <"$device/iommu_group/type"
    # Linux would then defer invalidations after a switch, though it refuses to at a boot.
    ((!(0x$capabilities >> 7 & 1))) || echo "the IOMMU is in caching mode"
    if ((0x$extended >> 43 & 1)) && [ "$type" = identity ] && grep -qw hypervisor /proc/cpuinfo; then
        echo "QEMU's scalable mode never translates again after passthrough"
    fi
elif read -r capabilities 2>/dev/null <"$device/iommu/amd-iommu/cap"; then
    ((!(0x$capabilities >> 26 & 1))) || echo "the IOMMU is in caching mode"
fi
