# shellcheck shell=bash
# LINK_SCRIPT: brings the test link up, and sets $nic and $device for the commands that follow.
nic=$("$1")
nic=${nic%%$'\n'*}
# The other end's MAC address depends on its SETTING.
ip neighbour flush dev "$nic"
cd -P "/sys/class/net/$nic/device" || exit
# shellcheck disable=SC2034
device=${PWD%/virtio*}
