"""Has Ansible turn the booted machine into a host, and start its guest."""

import logging
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from iommulab.hosts import guest_access
from iommulab.hosts.guest_access import GuestAccess
from iommulab.hosts.ssh import Endpoint
from iommulab.measure.booted import BootedHost
from iommulab.support import paths
from iommulab.support.errors import BootError, LabError
from iommulab.testbeds.base import OpenTestbed
from iommulab.testbeds.builds import guest_image
from iommulab.testbeds.config import BootConfig
from iommulab.testbeds.inventory import provision
from iommulab.testbeds.virt import hosted
from iommulab.testbeds.virt.hypervisor import Hypervisor

_log = logging.getLogger(__name__)

_FOLDER = "/var/lib/iommulab/guest"
_GUEST_SSH = "169.254.77.2:22"
_CONTROL_MAC = "52:54:00:00:00:02"


class Launcher:
    """Starts the guests of one pair, and installs on their host only what has changed."""

    def __init__(self, testbed: OpenTestbed, scratch: Path) -> None:
        self._testbed, self._builds, self._scratch = testbed.unopened, testbed.builds, scratch
        self._listed = testbed.inventory.dut
        self._access = GuestAccess("dut", f"{self._listed.name}'s guest", scratch / "guest", _CONTROL_MAC)
        self._installed: tuple[object, ...] = ()

    def start(
        self, config: BootConfig, host: BootedHost, offer: hosted.Offer, kernel: Path | None
    ) -> tuple[Hypervisor, Endpoint]:
        """Returns the hypervisor, and the DUT as NPF is to reach it. With no kernel, that is dom0."""
        facts, endpoint, rules = host.facts, host.endpoint, hosted.rules_of(config)
        placed, nic = rules.place(config, offer.cpus, facts.near_cpus), rules.guest_nic(facts.mac)
        if self._installed != (config.hypervisor, kernel, nic):
            self._install(config, endpoint, kernel, nic)
            self._installed = config.hypervisor, kernel, nic
        properties = rules.emulated_iommu(config, offer.address_bits) or {}
        wanted = {
            "hypervisor": config.hypervisor,
            "kernel": "kernel" if kernel else "",
            "parameters": [*guest_access.PARAMETERS, *config.variant.parameters_for(nic)],
            "disk": self._testbed.guest_disk or f"{_FOLDER}/root.img",
            "memory_mib": self._testbed.guest_memory_mib,
            "cpus": placed.guest,
            "poller_cpus": placed.poller,
            "other_cpus": placed.others,
            "iommu": ",".join(f"{name}={str(value).lower()}" for name, value in properties.items()),
            "nic": facts.pci,
            "interface": facts.interface,
            "address": str(self._listed.address),
            "guest_nic": nic,
            "control_mac": _CONTROL_MAC,
        }
        try:
            self._play("guest_start", endpoint, {"guest_start_wanted": wanted})
            if kernel:
                self._connect(endpoint)
        except LabError as error:
            log = _guest_log(endpoint)
            if log is None:
                raise  # a host that is gone says nothing of this guest, so the next round tries it again
            raise BootError(str(error), log) from None
        expected = hosted.expected_host_state(config, placed, facts.boot_id, offer.address_bits)
        hypervisor = Hypervisor(endpoint, facts.pci, f"{_FOLDER}/guest.py", expected)
        return hypervisor, self._access.endpoint if kernel else endpoint

    def last_words(self, host: Endpoint) -> str:
        """Gives what a guest that has crashed left on its console."""
        return "; ".join(guest_access.crash_lines(_guest_log(host) or ""))

    def close(self) -> None:
        self._access.connection.close()

    def _connect(self, host: Endpoint) -> None:
        through = shlex.join(["ssh", *host.all_options(), "-W", _GUEST_SSH, "--", host.destination])
        self._access.connect(f"ProxyCommand {through.replace('%', '%%')}")

    def _install(self, config: BootConfig, host: Endpoint, kernel: Path | None, nic: str) -> None:
        testbed, staged = self._testbed, self._scratch / "guest-files"
        files = {f"seed/{name}/raw": file for name, file in self._access.given.items()}
        files["seed/local/sbin/iommulab-xdp-pass"] = paths.shipped("roles/link/files/xdp_pass.py")
        files |= {f"seed/local/bin/{file.name}": file for file in testbed.programs}
        if kernel:
            files |= {f"kernel/{name}": kernel / name for name in ("vmlinuz", "initrd.img")}
        files |= {file.name: file for file in config.rules.host_files(self._scratch)}
        shutil.rmtree(staged, ignore_errors=True)
        for name, file in files.items():
            (staged / name).parent.mkdir(parents=True, exist_ok=True)
            # An empty initrd replaces that of an earlier kernel.
            (staged / name).write_bytes(file.read_bytes() if file.exists() else b"")
            (staged / name).chmod(0o755)
        needs_disk = kernel and not testbed.guest_disk
        image = str(guest_image.packed_disk(self._builds.guest_image())) if needs_disk else ""
        _log.info(f"making {host.name} a host")
        variables = {"guest_host_files": str(staged), "guest_host_image": image, "guest_host_nic": nic}
        self._play("guest_host", host, variables)
        host.run("sync")

    def _play(self, name: str, host: Endpoint, variables: Mapping[str, object]) -> None:
        of_host = provision.host_variables(self._listed, host, self._testbed.nic_address("dut"))
        provision.play(name, self._testbed.inventory, [(self._listed, of_host)], self._scratch, variables)


def _guest_log(host: Endpoint) -> str | None:
    """Gives what a KVM guest and its QEMU printed, or None if the host does not answer."""
    try:
        return host.run(f"cd {_FOLDER} && tail -n 100 console log || true", root=True, timeout=20)
    except LabError:
        return None
