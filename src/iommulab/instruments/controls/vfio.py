"""Lends the DUT's NIC to user space for one run, for NIC_DRIVER=vfio-pci."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from iommulab.hosts import ssh
from iommulab.hosts.facts import LINK_SCRIPT
from iommulab.instruments.controls.base import Answers, Comparisons, Control
from iommulab.instruments.controls.domain import Domain
from iommulab.instruments.controls.mtu import Mtu
from iommulab.model.point import Variable, Variables
from iommulab.support import shell_files, text, values
from iommulab.support.errors import LabError, NotMeasurableError

_VFIO = "vfio-pci"
_PATIENCE_SECONDS = 120


class Vfio(Control[bool, bool]):
    """Binds the NIC to VFIO during a run, and proves that it has its own driver between runs."""

    name = "lends_nic"
    variables = {"NIC_DRIVER": Variable(values.one_of("own", _VFIO))}
    _has_lost_tuning = False

    def want(self, variables: Variables) -> bool:
        return variables.get("NIC_DRIVER") == _VFIO and not self.device.driver.keeps_nic_under_dpdk

    def questions(self) -> dict[str, str]:
        return {"lent": f"[ ! -e /sys/bus/pci/drivers/{_VFIO}/{self.device.pci} ] || echo yes"}

    def parse(self, answers: Answers) -> bool:
        return bool(answers["lent"])

    def comparisons(self) -> Comparisons:
        yield "driver between runs", "the NIC's own", _VFIO if self.found else "the NIC's own"

    def proof(self) -> dict[str, Any]:
        return {}  # `during_run` names the driver that the run had

    def prepare(self) -> bool:
        """A driver that gets its NIC back sets it up as at a boot, and ice brings irdma with it."""
        if not self._has_lost_tuning:
            return False
        self.host.tune_again()
        self._has_lost_tuning = False
        return True

    def check_possible(self) -> None:
        if self.wanted and self.host.control(Domain).found.group_type == "none":
            raise NotMeasurableError("VFIO needs the IOMMU to be on")

    @contextmanager
    def during_run(self) -> Iterator[dict[str, Any]]:
        if not self.wanted:
            yield {"nic_driver": self.device.driver.name}
            return
        self._has_lost_tuning = True
        with self._lent():
            yield {"nic_driver": _VFIO}
        self.host.apply_again()

    @contextmanager
    def _lent(self) -> Iterator[None]:
        nic, mtu = self.device, self.host.control(Mtu).found.mtu
        script = shell_files.call(__file__, "lend_to_vfio.sh", nic.pci, nic.interface, mtu, LINK_SCRIPT)
        with self.host.shell.endpoint.start(script, root=True) as lender:
            try:
                answer = ssh.read_line(lender, _PATIENCE_SECONDS)
                if answer == b"lent\n":
                    yield
            finally:
                complaints = text.last_lines(ssh.finish(lender, _PATIENCE_SECONDS))
        if answer == b"absent\n":
            raise NotMeasurableError(f"this kernel has no {_VFIO}")
        if answer != b"lent\n":
            raise LabError(f"cannot bind {nic.pci} to {_VFIO}: {complaints}")
        if lender.returncode:
            raise LabError(f"cannot give {nic.pci} back to {nic.driver.name}: {complaints}")
