"""The probe of a link's largest frame, across a real bridge in a network namespace of the test's own."""

import subprocess
import sys

import pytest
from helpers import ISOLATED

from iommulab.testbeds.servers import frame_probe

LINK = """
mount -t sysfs sysfs /sys
ip link add switch up type bridge
for end in 1 2; do
    ip link add nic$end up address 02:00:00:00:00:0$end type veth peer name port$end mtu $1
    ip link set port$end up master switch
done
"""
PROBE = """
"$2" "$3" nic1 02:00:00:00:00:02 1500 3690 9000 &
"$2" "$3" nic2 02:00:00:00:00:01 1500 3690 9000
wait $!
cat /sys/class/net/nic?/mtu
"""


@pytest.mark.parametrize(("switch_mtu", "carried"), [(9000, 9000), (4000, 3690)])
def test_both_ends_learn_what_crosses_and_get_their_mtu_back(switch_mtu, carried):
    shell = [*ISOLATED, "--mount", "sh", "-ec"]
    if subprocess.run([*shell, LINK, "sh", "1500"], check=False).returncode:
        pytest.skip("this machine allows no bridge in a namespace")
    arguments = ["sh", str(switch_mtu), sys.executable, frame_probe.__file__]
    printed = subprocess.check_output([*shell, LINK + PROBE, *arguments], text=True)
    assert list(map(int, printed.split())) == [carried, carried, 1500, 1500]
