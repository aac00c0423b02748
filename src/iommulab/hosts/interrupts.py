"""A NIC's interrupts: finding them, telling which queue each serves, and dealing them over cores."""

from collections import Counter
from collections.abc import Mapping, Sequence

from iommulab.support import shell_files
from iommulab_analysis.catalogue.drivers import CUT_HANDLER_LENGTH, QUEUE_HANDLERS


def listing(nic: str, pci: str) -> str:
    """A script that prints each interrupt's number, allowed and effective CPUs, and handlers."""
    return shell_files.call(__file__, "list_interrupts.sh", nic, pci)


def queues_served(names: Mapping[int, str], nic: str, count: int) -> dict[int, int]:
    """Each queue's interrupts, with its number. A driver may keep those of queues beyond `count`."""
    shared = sorted(irq for irq, name in names.items() if name.startswith(f"{nic}-T"))
    if any(len(names[irq]) == CUT_HANDLER_LENGTH for irq in shared) and len(shared) == count:
        return {irq: queue for queue, irq in enumerate(shared)}
    matches = ((irq, pattern.fullmatch(name)) for irq, name in names.items() for pattern in QUEUE_HANDLERS)
    return {irq: int(match[1]) for irq, match in matches if match and int(match[1]) < count}


def deal(irqs: Sequence[int], queue_of: Mapping[int, int], cpus: Sequence[int]) -> dict[int, list[int]]:
    """Queue n goes to the nth core. The other interrupts take the cores in turn."""
    return {irq: [cpus[queue_of.get(irq, index) % len(cpus)]] for index, irq in enumerate(sorted(irqs))}


def renumbered(old: Mapping[int, str], new: Mapping[int, str]) -> dict[int, int]:
    """The old number of each interrupt that is still there. A change of queues can give it another."""
    numbers = {key: irq for irq, key in _keys(old).items()}
    return {irq: numbers[key] for irq, key in _keys(new).items() if key in numbers}


def _keys(names: Mapping[int, str]) -> dict[int, tuple[str, int]]:
    seen: Counter[str] = Counter()
    keys = {}
    for irq, name in sorted(names.items()):
        keys[irq] = name, seen[name]
        seen[name] += 1
    return keys
