# shellcheck shell=bash
# PCI TYPE [PARAMETER=VALUE]...: gives a device's IOMMU group a new domain of that type, with those parameters of
# the lab kernel. However this ends, and if the controller dies, every device gets its driver back.
pci=$1 type=$2
shift 2
group=/sys/bus/pci/devices/$pci/iommu_group
parameters=/sys/module/iommu_lab/parameters
journal=/var/lib/iommulab
trap '' HUP PIPE

declare -A drivers
for member in "$group"/devices/*; do
    read -r class <"$member/class"
    if [[ -e $member/driver && $class != 0x06* ]]; then
        cd -P "$member/driver" && drivers[${member##*/}]=$PWD
    fi
done
cd /
if [ -d $journal ]; then
    read -r boot </proc/sys/kernel/random/boot_id
    echo "$boot $pci from $(<"$group/type") to $type $* (${drivers[*]})" >>$journal/switches
fi

bind_drivers() {
    local status=$? parked=()
    set +e
    # A driver has as many queues as it finds CPUs, and at the boot it found one.
    if [[ " $(</proc/cmdline) " = *" maxcpus=1 "* ]]; then
        for online in /sys/devices/system/cpu/cpu[1-9]*/online; do
            read -r is_online 2>/dev/null <"$online" && ((is_online)) && echo 0 >"$online" && parked+=("$online")
        done
    fi
    for member in "${!drivers[@]}"; do
        [ -e "${drivers[$member]}/$member" ] || echo "$member" >"${drivers[$member]}/bind" || status=1
    done
    for online in "${parked[@]}"; do echo 1 >"$online"; done
    [ ! -d /run/udev ] || udevadm settle # it renames the interfaces
    exit $status
}
trap bind_drivers EXIT
set -e
for member in "${!drivers[@]}"; do
    echo "$member" >"${drivers[$member]}/unbind"
done

set_parameters() {
    [ -d $parameters ] || return 0
    for parameter; do echo -n "${parameter#*=}" >"$parameters/${parameter%%=*}"; done
}
set_parameters {allocator,invalidation,reuse,buffers}=mainline invalidation_hint=1
# Only a change of type makes a new domain. In mainline the step from DMA to DMA-FQ does not, hence the one before.
[ "$type" = identity ] || echo DMA-FQ >"$group/type"
[ "$type" != DMA-FQ ] || echo DMA >"$group/type"
set_parameters "device=$pci" "$@"
echo "$type" >"$group/type"
