"""Answers on standard output, remarks on standard error."""

import json
import sys
from collections.abc import Sequence

from iommulab.support import credentials, text


def remark(message: str) -> None:
    print(text.printable(credentials.hide(message)), file=sys.stderr)


def answer(message: str) -> None:
    print(text.printable(message))


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def print_table(rows: Sequence[Sequence[object]]) -> None:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (str(cell).ljust(width) for cell, width in zip(row, widths, strict=True))
        answer("  ".join(cells).rstrip())
