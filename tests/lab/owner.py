"""What the owner of a small stand-in may have done to its hosts."""

from machines import TEST_MACS, name_the_nic

FIND_NIC = f"""set -e
{name_the_nic("generator")}
cd -P /sys/class/net/$nic/device
"""
# The site boots with iommu=pt.
_TRANSLATE = """driver=$(readlink -f driver)
echo ${PWD##*/} >$driver/unbind; echo DMA-FQ >iommu_group/type; echo ${PWD##*/} >$driver/bind; udevadm settle
"""
_FORCE = """ethtool -s $nic autoneg off speed 100 duplex full
ip link set $nic up
ip address add 198.51.100.2/24 dev $nic
ip route add 203.0.113.0/24 via 198.51.100.1
until ethtool $nic | grep -q 'Speed: 100Mb'; do sleep 1; done
"""
# Without IPv6 it sends nothing by itself, so no frame reaches the generator's NIC during a rebind.
_NETWORK = f"""[Match]
MACAddress={TEST_MACS["dut"]}
[Network]
Address=198.51.100.1/24
LinkLocalAddressing=no
"""


def manage_link(rack):
    """From the DUT's next boot, systemd-networkd brings its test NIC up and gives it an address."""
    rack.hosts["dut"].run(f"printf '{_NETWORK}' >/etc/systemd/network/test.network", root=True)


def set_up_link(rack):
    """The generator's test NIC then translates, and has a forced speed, an address and a route."""
    rack.hosts["generator"].run(FIND_NIC + _TRANSLATE + _FORCE, root=True, timeout=120)
