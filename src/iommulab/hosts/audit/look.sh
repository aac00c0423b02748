# shellcheck shell=sh
# ROOT: prints what the machine beneath that folder says of its IOMMU, as "key value" lines. It only reads.
# Any POSIX shell runs it, and it forks nothing for a device, since a server can have thousands.
root=$1

show() {
    [ ! -r "$2" ] || while IFS= read -r line || [ "$line" ]; do printf '%s %s\n' "$1" "$line"; done <"$2"
} 2>/dev/null

name() {
    cd -P "$2" 2>/dev/null && printf '%s %s\n' "$1" "${PWD##*/}"
}

each() {
    key=$1
    shift
    for path; do
        [ ! -e "$path" ] || printf '%s %s\n' "$key" "${path##*/}"
    done
}

device() {
    printf 'device %s\n' "${1##*/}"
    for file in class removable; do show $file "$1/$file"; done
    name driver "$1/driver"
    name group "$1/iommu_group" && {
        show type type
        show region reserved_regions
        each mate devices/*
        show design "$root/sys/kernel/debug/iommu_lab/${PWD##*/}/variant"
    }
    each known_as "$1"/net/* "$1"/virtio*/net/* "$1"/nvme/* "$1"/virtio*/block/*
    for path in "$1"/virtio*/features; do show virtio_features "$path"; done
}

show release "$root/proc/sys/kernel/osrelease"
show command_line "$root/proc/cmdline"
show hypervisor "$root/sys/hypervisor/type"
show hypervisor_role "$root/proc/xen/capabilities"
if [ -r "$root/proc/sys/kernel/arch" ]; then show architecture "$root/proc/sys/kernel/arch"; else
    echo "architecture $(uname -m)"
fi
sed -n '/^$/q; s/^vendor_id.*: /cpu_vendor /p; s/^flags.* hypervisor.*/guest yes/p' "$root/proc/cpuinfo"
each table "$root"/sys/firmware/acpi/tables/*
each table "$root"/sys/firmware/devicetree/base/*mmu* "$root"/sys/firmware/devicetree/base/*/*mmu*
each unit "$root"/sys/class/iommu/*
for vendor in intel amd; do
    for path in "$root"/sys/class/iommu/*/"$vendor"-iommu/cap; do show ${vendor}_capabilities "$path"; done
done
each lab "$root/sys/module/iommu_lab"
[ ! -r "$root/sys/kernel/debug/iommu_lab" ] || echo "sees_lab yes"
if [ -z "$root" ] && log=$(dmesg 2>/dev/null); then
    echo "faults $(printf '%s\n' "$log" | grep -cE 'DMAR: \[DMA|IO_PAGE_FAULT|arm-smmu.*(event.* received|context fault)')"
fi

for path in "$root"/sys/bus/pci/devices/*; do
    [ ! -e "$path" ] || device "$path"
done
# Those that are not on PCI show that they do DMA only by having a group.
for path in "$root"/sys/kernel/iommu_groups/*/devices/*; do
    [ ! -e "$path" ] || [ -e "$root/sys/bus/pci/devices/${path##*/}" ] || device "$path"
done
echo end
