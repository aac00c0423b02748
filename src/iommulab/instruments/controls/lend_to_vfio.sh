# shellcheck shell=bash
# PCI INTERFACE MTU LINK_SCRIPT: binds the NIC to vfio-pci and prints `lent`. The NIC goes back to its own
# driver when input closes, which it does however the controller dies.
pci=$1 nic=$2 mtu=$3 link_script=$4
export LC_ALL=C PATH=$PATH:/usr/sbin:/sbin
trap '' HUP PIPE
device=/sys/bus/pci/devices/$pci
vfio=/sys/bus/pci/drivers/vfio-pci
driver=$(readlink -f "$device/driver")
modprobe vfio-pci 2>/dev/null
if [ ! -d $vfio ]; then
    echo absent
    exit
fi

echo vfio-pci >"$device/driver_override"
echo "$pci" >"$driver/unbind" && echo "$pci" >$vfio/bind && echo lent && read -r _

echo >"$device/driver_override"
[ ! -e "$vfio/$pci" ] || echo "$pci" >$vfio/unbind
[ -e "$device/driver" ] || echo "$pci" >"$driver/bind"
# udev may have to rename it first.
for _ in {1..100}; do
    [ -e "/sys/class/net/$nic" ] && break
    sleep 0.1
done
ip link set dev "$nic" mtu "$mtu" && "$link_script"
