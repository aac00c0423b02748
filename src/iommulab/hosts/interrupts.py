"""A NIC's interrupts: finding them, telling which queue each serves, and dealing them over cores."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from iommulab.support import shell_files

# The names that drivers give to a queue's handlers.
_QUEUE_NAMES = (
    # ice, i40e, ixgbe, igb, e1000e, bnxt, bnx2x and vmxnet3. No interface's name has a colon, which leaves
    # out the control queues of ice and i40e, such as ice-0000:17:00.0:ctrl-TxRx-0.
    re.compile(r"[^:]+-(?:TxRx|rxtx|rx|tx|fp)-(\d+)"),
    re.compile(r"mlx5_comp(\d+)@.*"),
    re.compile(r"virtio\d+-(?:input|output)\.(\d+)"),
)
# Older releases of bnxt cut a name here, through its number if the interface's name is long.
_CUT_LENGTH = 17


def listing(nic: str, pci: str) -> str:
    """A script that prints each interrupt's number, allowed and effective CPUs, and handlers."""
    return shell_files.call(__file__, "list_interrupts.sh", nic, pci)


def queues_served(names: Mapping[int, str], nic: str, count: int) -> dict[int, int]:
    """Each queue's interrupts, with its number. mlx5 also keeps those of channels beyond `count`."""
    shared = sorted(irq for irq, name in names.items() if name.startswith(f"{nic}-T"))
    if any(len(names[irq]) == _CUT_LENGTH for irq in shared) and len(shared) == count:
        return {irq: queue for queue, irq in enumerate(shared)}
    matches = ((irq, pattern.fullmatch(name)) for irq, name in names.items() for pattern in _QUEUE_NAMES)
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
