"""`tc -statistics filter show`, for the filter that drops received packets at random."""

import re
from dataclasses import dataclass

# A priority of our own, so that other filters are left alone.
_PRIORITY = 49001


@dataclass(frozen=True)
class Dropper:
    one_in: int
    dropped: int


def place(nic: str) -> str:
    return f"dev {nic} ingress pref {_PRIORITY}"


def parse(output: str) -> Dropper | None:
    match = re.search(r"netrand drop val (\d+).*?\(dropped (\d+)", output, re.DOTALL)
    return Dropper(int(match[1]), int(match[2])) if match else None
