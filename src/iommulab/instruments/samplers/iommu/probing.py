"""Finds by trial which counter works on this boot. A PMU can be there on one boot and not the next."""

import re
from collections.abc import Iterator, Mapping

from iommulab.hosts.ssh import Endpoint
from iommulab.instruments.samplers.iommu import perf
from iommulab.instruments.samplers.iommu.pcm import PcmCounter
from iommulab.instruments.samplers.iommu.sampling import Counter, Sampling
from iommulab.model import cpus
from iommulab.support import shell_files
from iommulab.support.checks import Check
from iommulab.support.errors import ToolError

NONE = "this testbed has no IOTLB counter that iommulab reads"
_PMUS = "/sys/bus/event_source/devices"


def choose(dut: Endpoint, pci: str, asked: str) -> Counter | str:
    """Tries each counter, and returns the first that works, or why none does."""
    refusals: dict[str, str] = {}
    for counter in _candidates(_look(dut, pci), asked):
        if isinstance(counter, PcmCounter):
            dut.run("modprobe msr || true", root=True)
        with Sampling(dut, counter) as trial:
            pass
        try:
            trial.counts()
        except ToolError as error:
            refusals.setdefault(counter.source, str(error))
        else:
            return counter
    return "; ".join(f"{source}: {why}" for source, why in refusals.items()) or NONE


def check(dut: Endpoint, pci: str, asked: str) -> Check:
    """Tries nothing, since a trial programs the counters."""
    found = _look(dut, pci)
    if sources := list(dict.fromkeys(counter.source for counter in _candidates(found, asked))):
        return Check(dut.name, "IOTLB counters", "ok", f"each boot tries {', then '.join(sources)}")
    remedy = "install perf, and pcm on Intel; a run that may reboot does so"
    if found["hypervisor"] or asked == "none":
        remedy = "use a physical DUT" if found["hypervisor"] else "leave out iommulab_counter"
    return Check(dut.name, "IOTLB counters", "note", "none, so misses stay empty", remedy)


def find_perf(dut: Endpoint) -> str:
    """Finds the path of a perf that runs on the host. It is empty if there is none."""
    return dut.run(shell_files.call(__file__, "find_perf.sh"), root=True).strip()


def _look(dut: Endpoint, pci: str) -> dict[str, str]:
    device = f"/sys/bus/pci/devices/{pci}"
    return dut.query(
        {
            "path": f"readlink -f {device}",
            "unit": f"[ ! -e {device}/iommu ] || basename $(readlink {device}/iommu)",
            "pmus": f"ls {_PMUS} 2>/dev/null || true",
            "units": "ls /sys/class/iommu 2>/dev/null || true",
            "walkers": f"ls -d {_PMUS}/*/events/{perf.WALK_EVENT} 2>/dev/null | cut -d/ -f6",
            "intel": "grep -om1 GenuineIntel /proc/cpuinfo || true",
            "hypervisor": cpus.IS_VIRTUAL,
            "pcm": "command -v pcm-iio || true",
            "pcm_help": "timeout 10 pcm-iio --help 2>&1 </dev/null || true",
            "perf": shell_files.call(__file__, "find_perf.sh"),
        },
        root=True,
    )


def _candidates(found: Mapping[str, str], asked: str) -> Iterator[Counter]:
    if found["pcm"] and (
        asked == "pcm-iio" or (asked == "auto" and found["intel"] and not found["hypervisor"])
    ):
        path = re.findall(r"\b[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\.\d", found["path"])
        yield PcmCounter(found["pcm"], path, has_root_ports="-root-port" in found["pcm_help"])
    if found["perf"] and asked in ("auto", "perf"):
        yield from perf.candidates(found["perf"], found["unit"], found["pmus"].split())
        if found["unit"].startswith(perf.SMMU_PREFIX):
            listed = (found[name].split() for name in ("units", "pmus", "walkers"))
            yield from perf.smmu_candidates(found["perf"], found["unit"], *listed)
