# shellcheck shell=bash
# Functions: the one way to find an NVMe disk, and to tell whether something depends on it.

# Prints "PCI serial name" for each controller that has a namespace. A blank in a serial becomes _.
list_disks() {
    local controller pci serial namespace
    for controller in "${SYSFS:-/sys}"/class/nvme/nvme*; do
        [ -e "$controller/device/class" ] || continue # over a fabric
        read -r pci <"$controller/address"
        read -r serial <"$controller/serial"
        for namespace in "$controller"/nvme*n[0-9]*; do
            [ ! -e "$namespace" ] || echo "$pci ${serial// /_} ${namespace##*/}"
            break
        done
    done
}

# ADDRESS: sets $device and $disk to those of the controller with this PCI address or serial number.
# shellcheck disable=SC2034
find_disk() {
    local pci serial name count=0
    while read -r pci serial name; do
        [[ $1 = "$pci" || $1 = "$serial" ]] || continue
        device=${SYSFS:-/sys}/bus/pci/devices/$pci disk=$name count=$((count + 1))
    done < <(list_disks)
    [ $count = 1 ]
}

# FOLDER of a PCI device: prints a line for each use of any of its namespaces. It takes root.
list_disk_users() {
    local namespace node name type content mountpoint
    for namespace in "$1"/nvme/nvme*/nvme*n[0-9]*; do
        [ -e "$namespace" ] || continue
        [[ ${namespace##*/} =~ ^(nvme[0-9]+)(c[0-9]+)?(n[0-9]+)$ ]] || continue
        node=/dev/${BASH_REMATCH[1]}${BASH_REMATCH[3]}
        # An empty column would vanish between two blanks.
        lsblk --noheadings --raw --paths --output NAME,TYPE,FSTYPE,MOUNTPOINT "$node" | tr ' ' '\037' |
            while IFS=$'\037' read -r name type content mountpoint; do
                case $mountpoint,$type,$content in
                '[SWAP]',*) echo "$name is in use as swap" ;;
                /*) echo "$name is mounted on $mountpoint" ;;
                ,*,*_member | ,*,bcache | ,*,ceph_bluestore) echo "$name is part of a volume ($content)" ;;
                ,disk,* | ,part,*) ;;
                *) echo "$node is part of the volume $name" ;;
                esac
            done
        # The kernel also knows the mounts of containers, and the further disks of a btrfs.
        perl -MFcntl -e 'sysopen(F, $ARGV[0], O_RDONLY | O_EXCL) or print "$ARGV[0] cannot be had alone: $!\n"' "$node"
        find /proc/[0-9]*/fd \( -lname "$node" -o -lname "${node}p*" \) -printf '%l is open as %p\n' 2>/dev/null || true
    done
}
