# shellcheck shell=bash
# ADDRESS: after find_disk.sh, sets $device and $disk for the commands that follow, unless the disk is in use.
# The driver finds its namespaces some time after it is bound.
until find_disk "$1"; do
    ((SECONDS < 30)) || { echo "no single NVMe disk has the address or serial number $1" >&2; exit 1; }
    sleep 0.1
done
# udev reads each new disk for a moment.
[ ! -d /run/udev ] || udevadm settle
# shellcheck disable=SC2154
users=$(list_disk_users "$device")
[ -z "$users" ] || { echo "the test disk must be spare, but ${users%%$'\n'*}" >&2; exit 1; }
