"""Reads the tuning that an inventory asks for. docs/servers.md explains each choice."""

from collections.abc import Callable, Mapping
from typing import Any

from iommulab.support import values

KEEP = "keep"

_Reader = Callable[[object], object]


_RING = values.whole_number(16, 2**16)
# Each with its default.
_CHOICES: dict[str, tuple[str, _Reader]] = {
    "governor": ("performance", values.plain_word),
    "frequency": ("max", values.word_or("max", values.whole_number(100, 10_000))),
    "deepest_idle": ("1", values.whole_number(0, 16)),
    "smt": ("on", values.on_or_off),
    "irqbalance": ("off", values.on_or_off),
    "queues": ("near", values.word_or("near", values.whole_number(1, 4096))),
    "interrupts": ("near", values.one_of("near")),
    "numa": ("near", values.one_of("near")),
    "rx_ring": ("1024", _RING),
    "tx_ring": ("1024", _RING),
    "moderation": ("adaptive", values.word_or("adaptive", values.whole_number(0, 10_000))),
    "pause": ("off", values.on_or_off),
    "socket_buffer_mib": ("64", values.whole_number(1, 1024)),
    "firewall": ("open", values.one_of("open")),
}

OF_THE_PROCESSOR = ("governor", "frequency", "deepest_idle", "smt", "irqbalance", "numa")
READERS = {f"iommulab_tune_{name}": values.word_or(KEEP, read) for name, (_, read) in _CHOICES.items()}


def asked(variables: Mapping[str, Any]) -> dict[str, str]:
    """Gives the tuning that a host's checked variables name, without the defaults."""
    return {name: str(variables[key]) for name in _CHOICES if (key := f"iommulab_tune_{name}") in variables}


def choices(variables: Mapping[str, Any], with_defaults: bool) -> dict[str, str]:
    defaults = {name: default for name, (default, _) in _CHOICES.items() if with_defaults}
    return {name: choice for name, choice in (defaults | asked(variables)).items() if choice != KEEP}
