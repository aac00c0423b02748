import contextlib
import io
import sys
from pathlib import Path
from typing import NamedTuple

from iommulab.cli import main
from iommulab_analysis.records import Run

ROOT = Path(__file__).resolve().parents[1]
FIXTURES = ROOT / "tests/fixtures"
REFERENCE = ROOT / "results/reference"
IOMMULAB = [sys.executable, "-m", "iommulab"]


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
