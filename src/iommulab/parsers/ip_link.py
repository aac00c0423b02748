"""Parses `ip -json -details -statistics address show`, for one interface."""

import json
from dataclasses import dataclass


@dataclass(frozen=True)
class Interface:
    has_carrier: bool
    mtu: int
    mtu_range: tuple[int, int]
    has_xdp: bool
    received_bytes: int
    addresses: list[str]
    received_packets: int = 0


def parse(output: str) -> Interface:
    link = json.loads(output)[0]
    return Interface(
        has_carrier="LOWER_UP" in link["flags"],
        mtu=link["mtu"],
        mtu_range=(link.get("min_mtu") or 68, link.get("max_mtu") or 65535),
        has_xdp="xdp" in link,
        received_bytes=link["stats64"]["rx"]["bytes"],
        received_packets=link["stats64"]["rx"].get("packets", 0),
        addresses=[entry["local"] for entry in link["addr_info"] if "local" in entry],
    )
