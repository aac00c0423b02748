import contextlib
import io
import json
import re
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

from iommulab.cli import main
from iommulab.model import variants
from iommulab.support import processes
from iommulab_analysis.results import Results
from iommulab_analysis.store.campaigns import Campaign, CampaignWriter
from iommulab_analysis.store.records import Run

ROOT = Path(__file__).resolve().parents[1]
FIXTURES = ROOT / "tests/fixtures"
FROZEN = FIXTURES / "frozen"
BOOTABLE = [name for name in variants.catalogue() if name != variants.CURRENT]
_IDS = {
    "ols07": "fig2 fig3 fig4 fig5 fig6 fig7",
    "atc11": "table1 table2 table3 fig2 fig3 fig4 fig5 fig6 fig7",
    "fast15": "table2 table3 fig3 fig4 fig5 fig6 fig7 fig8 fig9 fig10 fig11 fig12",
    "atc15": "table2 fig1 fig2 fig3 fig4 fig5 fig6 fig7",
    "peerj23": " ".join(f"fig{number}" for number in (*range(1, 17), 18, 19)),
}
FIGURES = [f"{paper}-{name}" for paper, names in _IDS.items() for name in names.split()]
IOMMULAB = [sys.executable, "-m", "iommulab"]
ISOLATED = ["unshare", "--map-root-user", "--net"]
TROUBLE = re.compile(r"WARNING|BUG|DMAR|DMA-API|AMD-Vi|iommu|IOMMU|Call Trace")
_BUSY_HOST = "hrtimer: interrupt took|clocksource|TSC found unstable"


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


def cli(*arguments):
    """The command line, in this process."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as leaving:
            code = leaving.code
    return Outcome(code, out.getvalue(), err.getvalue())


class Outcomes(Campaign):
    """A campaign whose runs are each one's last attempt."""

    def runs(self):
        return iter({(run.point, run.repetition): run for run in super().runs()}.values())


def run_campaign(folder, *arguments):
    """One repetition, on one pair of real guests."""
    arguments += () if "-i" in arguments else ("-i", qemu_inventory(folder))
    command = [*IOMMULAB, "run", *arguments, "--repetitions", "1", "--campaign", "test", "--no-report"]
    processes.start_tethered(list(map(str, command)), cwd=folder).wait(3600)
    return Outcomes(folder / "results/test")


def own_script(folder, name, variables):
    """One of tests/kernels/*.npf, with its sweep and the echo server that it sends to."""
    script, echo = (ROOT / f"tests/kernels/{part}.npf" for part in (name, "echo"))
    return write(folder / script.name, f"%variables\n{variables}\n{script.read_text()}\n{echo.read_text()}")


def warnings_of(run):
    """But for those that say only that the host was busy and held the guest up."""
    return [line for line in run.kernel_warnings if not re.search(_BUSY_HOST, line)]


def invalidations_per_packet(run):
    """By QEMU's count, against the full segments that were delivered."""
    return run.metrics["iotlb_invalidations"] / (run.metrics["payload_bytes"] / 1448)


def qemu_inventory(folder, *variables):
    lines = ["[dut]", "a", "[generator]", "b", "[all:vars]", "iommulab_testbed=qemu", "iommulab_qemu_pairs=1"]
    lines += variables
    return write(folder / "lab.ini", "\n".join(lines) + "\n")


def servers_inventory(path, testbed, endpoints, dut_nic=None, ssh_options=()):
    """Running guests, described as two servers."""
    groups = {}
    for role, endpoint in endpoints.items():
        host = {
            "ansible_host": endpoint.destination,
            "ansible_ssh_common_args": shlex.join([*endpoint.options, *ssh_options]),
            "iommulab_nic": dut_nic if role == "dut" and dut_nic else testbed.unopened.nic_address(role),
        }
        groups[role] = {"hosts": {f"server-{role}": host}}
    return write(path, json.dumps(groups))


def fixture(name):
    return (FIXTURES / name).read_text()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)
    return path


def make_run(**fields):
    """A synthetic record, for tests of the store and the analysis."""
    variables = fields.get("variables", {"VARIANT": "lazy"})
    defaults = {
        "experiment": "mainline/modes",
        "scale": "quick",
        "variables": variables,
        "repetition": 1,
        "point": repr(sorted(variables.items())) + fields.get("script", ""),
        "script": "s",
        "testbed_id": "t",
        "kernel_id": "k",
        "testbed": "synthetic",
        "emulated": True,
        "proof": {"iommu_mode": variables.get("VARIANT"), "link_bps": 10**9},
    }
    return Run(**defaults | fields)


def store(folder, runs, raw=None):
    with CampaignWriter(folder) as writer:
        for run in runs:
            writer.add_run(run, raw)
    return Results(folder)
