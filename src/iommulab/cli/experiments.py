import re
from argparse import Namespace
from pathlib import Path

from iommulab.cli import output
from iommulab.planning import experiments


def main(options: Namespace) -> int:
    summaries = {name: _summary(script) for name, script in experiments.shipped().items()}
    if options.json:
        output.print_json([{"name": name, "summary": summary} for name, summary in summaries.items()])
    else:
        output.print_table(list(summaries.items()))
    return 0


def _summary(script: Path) -> str:
    """Reads the first sentence of a script's %info, without NPF, which takes seconds to load."""
    info = script.read_text(encoding="utf-8").partition("%info\n")[2].partition("\n%")[0]
    return re.split(r"(?<=[.?]) ", " ".join(info.split()))[0]
