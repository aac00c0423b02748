"""Makes stand-ins misbehave as servers do, where an emulated link is up at once and a controller is near."""

import os
import shlex
import sys

from helpers import ROOT, write
from machines import TEST_MACS, name_the_nic
from owner import FIND_NIC
from rack import NAMES

TRAINING_SECONDS = 8
# A file that counts a host's rebinds. After every fiftieth, the link stays down until the next boot.
REBINDS = "/var/lib/rebinds"

_FILES = {
    "/usr/local/sbin/set-link": """#!/bin/sh
printf '\\nset_link test %s\\n' "$1" >/dev/ttyS1
sleep 0.5
""",
    "/etc/systemd/system/train-link.service": f"""[Unit]
DefaultDependencies=no
StartLimitIntervalSec=0
[Service]
ExecStartPre=/usr/local/sbin/set-link off
ExecStart=/bin/sh -c 'sleep {TRAINING_SECONDS}; [ -e /run/link-is-dead ] || set-link on'
""",
    "/usr/local/sbin/nic-was-bound": f"""#!/bin/sh
if [ -e /run/nic-was-bound ]; then
    echo >>{REBINDS}
    [ $(($(wc -l <{REBINDS}) % 50)) != 0 ] || touch /run/link-is-dead
fi
touch /run/nic-was-bound
systemctl restart train-link
""",
    "/etc/udev/rules.d/99-train-link.rules": "".join(
        f'ACTION=="add", SUBSYSTEM=="net", ATTR{{address}}=="{mac}", RUN+="/usr/local/sbin/nic-was-bound"\n'
        for mac in TEST_MACS.values()
    ),
    "/usr/local/sbin/ip": """#!/bin/sh
case " $* " in
*" set "*" mtu "*) /usr/sbin/ip "$@" && systemctl restart train-link ;;
*) exec /usr/sbin/ip "$@" ;;
esac
""",
}
# It begins once iommulab has installed its tools, and then holds dpkg's lock for a minute.
_UPGRADE = """import fcntl, os, time
while not os.path.exists("/var/lib/iommulab"):
    time.sleep(0.2)
with open("/var/lib/dpkg/lock-frontend", "w") as lock:
    fcntl.lockf(lock, fcntl.LOCK_EX)
    time.sleep(60)
    open("/run/upgraded", "w")
"""
# The NIC writes its counters once a period, and the driver copies them just before that. The sampler
# expects this of bnxt, so the driver gets that name. Mounting over a link takes open_tree and move_mount.
_TWO_CLOCKS = """import ctypes, os, subprocess, sys, time
from pathlib import Path
nic = Path("/sys/class/net", sys.argv[1])
real = {file: os.open(file, os.O_RDONLY) for file in (nic / "statistics").iterdir()}
subprocess.run(["mount", "-t", "tmpfs", "none", nic / "statistics"], check=True)
os.mkdir("/run/bnxt_en"), os.symlink("/run/bnxt_en", "/run/driver")
syscall, HERE, CLONE_A_LINK, FROM_A_DESCRIPTOR = ctypes.CDLL(None).syscall, -100, 0x101, 4
link = syscall(428, HERE, b"/run/driver", CLONE_A_LINK)
assert syscall(429, link, b"", HERE, bytes(nic / "device/driver"), FROM_A_DESCRIPTOR) == 0
written = {}
while True:
    for file, count in written.items():
        file.with_name("new").write_bytes(count)
        file.with_name("new").rename(file)
    written = {file: os.pread(descriptor, 64, 0) for file, descriptor in real.items()}
    period = int(Path("/run/stats-block-usecs").read_text()) / 1e6
    time.sleep(period - time.monotonic() % period)
"""
_ETHTOOL_WITH_A_PERIOD = """#!/bin/sh
case "$1 $3" in
"-c ") echo "stats-block-usecs: $(cat /run/stats-block-usecs)" ;;
"-C stats-block-usecs") echo "$4" >/run/period && mv /run/period /run/stats-block-usecs ;;
*) exec /usr/sbin/ethtool "$@" ;;
esac
"""


class WithSlowLink:
    """A kind of machine whose second serial port leads to its QEMU's monitor, which can pull its cable."""

    def __init__(self, machine):
        self._machine = machine
        self.disk, self.boot_timeout_seconds = machine.disk, machine.boot_timeout_seconds

    def command(self, role, folder):
        # One way, since a terminal would echo the monitor's answers back to it.
        os.mkfifo(folder / f"{role}.cable.in")
        (folder / f"{role}.cable.out").symlink_to(os.devnull)
        return f"""{self._machine.command(role, folder)}
            -chardev pipe,id=cable,path={role}.cable -mon cable
            -chardev file,id=hand,path={role}.cable.in -device isa-serial,chardev=hand,index=1"""


def slow_the_link(rack):
    """The carrier then takes its time after a boot, a rebind or a new MTU. The machine needs WithSlowLink."""
    script = "".join(
        f"printf %s {shlex.quote(content)} >{path}\n" + f"chmod +x {path}\n" * content.startswith("#!")
        for path, content in _FILES.items()
    )
    for host in rack.hosts.values():
        host.run(f"{script}touch /run/nic-was-bound; systemctl daemon-reload; udevadm control -R", root=True)


def move_the_controller_away(config, python=sys.executable, checkout=ROOT):
    """The DUT is reached through the generator, so this SSH configuration then has both 150 ms away."""
    proxy = shlex.join([python, "-I", f"{checkout}/tests/loopback/distant.py", "%p"])
    write(config, f"Host {NAMES['generator']}\nProxyCommand {proxy}\n{config.read_text()}")


def begin_an_upgrade(host):
    host.run(f"systemd-run python3 -c {shlex.quote(_UPGRADE)}", root=True)


def refuse_identity(generator):
    """As with SEV-SNP on, where the write fails once the driver has been unbound."""
    read_only = "cat iommu_group/type >/run/type; mount --bind -o ro /run/type iommu_group/type"
    generator.run(FIND_NIC + read_only, root=True)


def age_the_counters(dut):
    """Until its next boot, the DUT's counters are one to two seconds old, unless ethtool shortens that."""
    dut.run(
        f"""set -e
        {name_the_nic("dut")}
        echo 1000000 >/run/stats-block-usecs
        printf %s {shlex.quote(_ETHTOOL_WITH_A_PERIOD)} | install /dev/stdin /usr/local/sbin/ethtool
        systemd-run python3 -c {shlex.quote(_TWO_CLOCKS)} $nic
        until [ -e /run/driver -a -e /sys/class/net/$nic/statistics/rx_bytes ]; do sleep 1; done""",
        root=True,
        timeout=60,
    )
