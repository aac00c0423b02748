import re
import sys
from argparse import Namespace
from pathlib import Path

from iommulab.cli import output
from iommulab.parsers import PARSERS
from iommulab.support import text
from iommulab.support.errors import unknown

# A capture of a terminal has colours and cursor movements.
_TERMINAL_CODES = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_COMMENTS = re.compile(r"^# .*\n?", re.MULTILINE)


def main(options: Namespace) -> int:
    if options.tool not in PARSERS:
        raise unknown("tool", options.tool, PARSERS)
    saved = (
        text.decode(text.at_most(sys.stdin.buffer, "the input"))
        if options.file == "-"
        else text.read(Path(options.file))
    )
    # Mail and web pages keep columns aligned with such blanks.
    printed = _TERMINAL_CODES.sub("", saved).replace("\N{NO-BREAK SPACE}", " ")
    output.print_json(PARSERS[options.tool](_COMMENTS.sub("", printed)))
    return 0
