"""Two guests that boot from disk through GRUB, and that iommulab knows only by their SSH names."""

import shlex
import socket
import subprocess
import sys
from contextlib import ExitStack

import yaml
from helpers import ROOT, write
from machines import TEST_MACS, name_the_nic

from iommulab.hosts.ssh import Endpoint
from iommulab.support import processes

NAMES = {"dut": "dut.example.org", "generator": "generator.example.org"}
CONTROL_MACS = {"dut": "52:54:00:00:01:01", "generator": "52:54:00:00:01:02"}

RESET_BUTTON = [sys.executable, str(ROOT / "tests/lab/reset_button.py")]
# Read by other means than iommulab's own.
STATE = {
    "kernel": "uname -r; cat /proc/cmdline",
    "boot_files": "find /boot -type f ! -name grubenv | sort | xargs cksum; find /boot -type d | sort",
    "next_boot": "grub-editenv list",
    "other_files": "ls -A /lib/modules /usr/local/sbin; find /etc/systemd/system /var/lib -maxdepth 2 "
    "-name '*iommulab*' -o -name memcached.service -path '/etc/*'; ls /var/cache | grep iommulab || true",
    "sysctl": "sysctl net.core.rmem_max net.core.wmem_max net.ipv4.tcp_rmem net.ipv4.tcp_wmem",
    "firewall": "nft list ruleset",
    "services": "systemctl is-active irqbalance apt-daily.timer apt-daily-upgrade.timer || true",
    # Once DHCP has had its time.
    "link": "for _ in {1..60}; do networkctl list $nic | grep -q configuring || break; sleep 1; done; "
    "ip -br -4 address; cat /sys/class/net/$nic/{mtu,flags}",
    "routes": "ip -4 route show dev $nic proto boot",
    "speed": "ethtool $nic | grep Auto-negotiation || true",
    "manager": "networkctl list --no-legend $nic | awk '{ print $5 }'; ls /run/systemd/network 2>&1 || true",
    "translation": "cat /sys/class/net/$nic/device/iommu_group/type 2>&1 || true",
    # The handle 0: is that of the kernel's default, which appears when an interface first comes up.
    "queueing": "ls /sys/class/net; tc qdisc show | awk '$3 != \"0:\" { print $2, $5 }'; "
    "for way in ingress egress; do tc filter show dev $nic $way; done",
    "nic": "for option in -g -k -c -l -a; do ethtool $option $nic 2>&1 || true; done",
}


class Rack:
    def __init__(self, folder, machine):
        self.folder, self.machine, self._undo = folder, machine, ExitStack()
        options = ("-F", str(folder / "ssh_config"))
        self.hosts = {role: Endpoint(name, name, options, folder / "none") for role, name in NAMES.items()}

    def _cable(self):
        return [self._undo.enter_context(end) for end in socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)]

    def start(self):
        image = self.machine.disk()
        for key in ("user", "host"):
            self._run(f"ssh-keygen -q -t ed25519 -N '' -f {key}")
        write(self.folder / "known_hosts", f"lab {(self.folder / 'host.pub').read_text()}")
        cable, control = self._cable(), self._cable()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        outside = f"""-netdev user,id=outside,restrict=on,ipv6=off,hostfwd=tcp:127.0.0.1:{port}-:22
            -device virtio-net-pci,netdev=outside,mac=52:54:00:00:00:01,romfile=,bus=pcie.0"""
        emulators = []
        for role, test_end, end in zip(NAMES, cable, control, strict=True):
            self._run(f"qemu-img create -q -f qcow2 -F raw -b {shlex.quote(str(image))} {role}.qcow2")
            command = f"""{self.machine.command(role, self.folder)}
                -nodefaults -display none -machine q35,sata=off -device VGA,bus=pcie.0
                -serial file:{role}.console
                -monitor unix:{role}.monitor,server=on,wait=off
                -netdev socket,id=test,fd={test_end.fileno()} {outside * (role == "generator")}
                -drive file={role}.qcow2,if=none,id=disk,cache=unsafe
                -device virtio-blk-pci,drive=disk,bus=pcie.0
                -netdev socket,id=control,fd={end.fileno()}
                -device virtio-net-pci,netdev=control,mac={CONTROL_MACS[role]},romfile=,bus=pcie.0
                -fw_cfg name=opt/lab/host_key,file=host -fw_cfg name=opt/lab/authorized_keys,file=user.pub"""
            descriptors = [test_end.fileno(), end.fileno()]
            qemu = processes.start_tethered(shlex.split(command), cwd=self.folder, pass_fds=descriptors)
            self._undo.callback(processes.stop, qemu)
            emulators.append(qemu)
        write(
            self.folder / "ssh_config",
            f"""Host {NAMES["dut"]}
                Hostname 192.0.2.1
                ProxyJump {NAMES["generator"]}
            Host {NAMES["generator"]}
                Hostname 127.0.0.1
                Port {port}
            Host *
                User guest
                IdentityFile {self.folder}/user
                IdentitiesOnly yes
                UserKnownHostsFile {self.folder}/known_hosts
                HostKeyAlias lab
                KexAlgorithms curve25519-sha256
            """,
        )
        for host in self.hosts.values():
            processes.poll(
                lambda host=host: host.answers() or any(q.poll() for q in emulators), 900, period=3
            )
            host.run("systemctl is-system-running --wait || true", timeout=300)

    def inventory(self, folder, with_power_cycle=True, passthrough=None, **dut_variables):
        """The example, with what differs here in host_vars."""
        for role, name in NAMES.items():
            variables = {
                "ansible_ssh_common_args": shlex.join(self.hosts[role].options),
                "iommulab_nic": TEST_MACS[role],
                "iommulab_boot_timeout_seconds": self.machine.boot_timeout_seconds,
            }
            if role == "dut":
                variables |= {
                    "iommulab_reboot": True,
                    "iommulab_guest_memory_mib": 512,
                    "iommulab_console_log": ["tail", "-n", "200", str(self.folder / "dut.console")],
                } | dut_variables
            elif passthrough is not None:
                variables["iommulab_passthrough"] = passthrough
            if role == "dut" and with_power_cycle:
                variables["iommulab_power_cycle"] = [*RESET_BUTTON, f"{self.folder}/dut.monitor"]
            write(folder / f"host_vars/{name}.yml", yaml.safe_dump(variables))
        return write(folder / "lab.yml", (ROOT / "inventories/two-servers.yml").read_text())

    def state(self):
        found = {}
        for role, host in self.hosts.items():
            nic = name_the_nic(role)
            found |= {f"{role} {name}": out for name, out in host.query(STATE, True, nic).items()}
        return found

    def close(self):
        self._undo.close()

    def _run(self, command):
        subprocess.run(shlex.split(command), cwd=self.folder, check=True)
