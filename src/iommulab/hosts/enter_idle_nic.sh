# shellcheck shell=bash
# ADDRESS: after find-nic, sets $nic and $device for the commands that follow.
nic=$(find_nic "$1") || exit
cd -P "/sys/class/net/$nic/device" || exit
# shellcheck disable=SC2034
device=${PWD%/virtio*}
