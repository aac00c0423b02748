"""Sets the affinity of the NIC's interrupts, and which cores send on each of its queues."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from iommulab.hosts.facts import cpu_list, cpu_listing
from iommulab.instruments.controls import queues
from iommulab.instruments.controls.base import Answers, Comparisons, Control
from iommulab.instruments.controls.cores import Cores
from iommulab.instruments.controls.queues import QueueCount
from iommulab.model.point import Variables
from iommulab.support import shell_files
from iommulab.support.errors import NotMeasurableError
from iommulab_analysis.catalogue.drivers import CUT_HANDLER_LENGTH, QUEUE_HANDLERS

_Cores = dict[int, list[int]]


@dataclass(frozen=True)
class Routes:
    interrupts: _Cores
    effective_interrupts: _Cores
    interrupt_names: dict[int, str]
    queue_of_interrupt: dict[int, int]
    senders: _Cores  # by queue


class Steering(Control[bool, Routes]):
    """Spreads interrupts and senders over the cores of a point that sets its cores or queues."""

    name = "spread_interrupts"

    def want(self, variables: Variables) -> bool:
        return any(name in variables for name in (*Cores.variables, *QueueCount.variables))

    def questions(self) -> dict[str, str]:
        nic = self.device
        return {"interrupts": shell_files.call(__file__, "list_interrupts.sh", nic.interface, nic.pci)}

    def parse(self, answers: Answers) -> Routes:
        rows = [line.split(maxsplit=3) for line in answers["interrupts"].splitlines()]
        names = {int(irq): name for irq, _, _, name in rows}
        nic_queues = self.host.control(QueueCount).found
        return Routes(
            interrupts={int(irq): cpu_list(allowed) for irq, allowed, _, _ in rows},
            effective_interrupts={int(irq): cpu_list(effective) for irq, _, effective, _ in rows},
            interrupt_names=names,
            queue_of_interrupt=queues_served(names, self.device.interface, nic_queues.count),
            senders=nic_queues.senders,
        )

    def comparisons(self) -> Comparisons:
        if self.wanted:
            yield "cores of the NIC's interrupts", self._wanted_interrupts(), self.found.interrupts
        if self._queues_asked:
            yield "cores that send on each queue", self._wanted_senders(), self.found.senders

    def proof(self) -> dict[str, Any]:
        return {
            "interrupts": {str(irq): cpus for irq, cpus in self.found.effective_interrupts.items()},
            "queue_of_interrupt": {str(irq): queue for irq, queue in self.found.queue_of_interrupt.items()},
            "queue_senders": {str(queue): cpus for queue, cpus in self.found.senders.items() if cpus},
        }

    def settle(self) -> list[str]:
        commands = []
        for irq, cpus in self._wanted_interrupts().items():
            if self.found.interrupts[irq] != cpus:
                commands.append(f"echo {cpu_listing(cpus)} >/proc/irq/{irq}/smp_affinity_list || true")
        for queue, cpus in self._wanted_senders().items():
            if self.found.senders[queue] != cpus:
                commands.append(queues.set_senders(self.device.interface, queue, cpus))
        return commands

    def check_possible(self) -> None:
        """Raises where too little is known of the NIC's interrupts for the comparisons to prove anything."""
        facts, nic = self.host.facts, self.host.device_name
        # A paravirtual NIC has no device, and its guest no cores but the point's.
        has_nothing_to_steer = not facts.pci_id and self._cpus == facts.online_cpus
        if self.wanted and not self.found.interrupts and not has_nothing_to_steer:
            raise NotMeasurableError(
                f"no interrupt of {nic} was found, so none can be kept to the point's cores"
            )
        asked, told = self._queues_asked or 1, len(set(self.found.queue_of_interrupt.values()))
        if asked > 1 and len(self._cpus) > 1 and told < asked:
            raise NotMeasurableError(
                f"the interrupts of {nic} do not tell by their names which queue each serves"
            )

    @property
    def _cpus(self) -> list[int]:
        return self.host.control(Cores).wanted

    @property
    def _queues_asked(self) -> int | None:
        return self.host.control(QueueCount).wanted

    def _wanted_interrupts(self) -> _Cores:
        now, boot = self.found, self.at_boot
        if not self.wanted:
            old_numbers = _renumbered(boot.interrupt_names, now.interrupt_names)
            return now.interrupts | {irq: boot.interrupts[old] for irq, old in old_numbers.items()}
        queue_of = now.queue_of_interrupt
        if self._queues_asked == 1:
            queue_of = dict.fromkeys(now.interrupts, 0)
        elif not self._queues_asked and self.host.control(QueueCount).found.count <= 1:
            queue_of = {}  # a lone queue's interrupts for receiving and for sending may have a core each
        return _deal(list(now.interrupts), queue_of, self._cpus)

    def _wanted_senders(self) -> _Cores:
        if not self._queues_asked:
            return {
                queue: self.at_boot.senders.get(queue, cpus) for queue, cpus in self.found.senders.items()
            }
        spread = queues.spread_senders(self._queues_asked, self._cpus)
        return {queue: spread.get(queue, []) for queue in self.found.senders}


def queues_served(names: Mapping[int, str], nic: str, count: int) -> dict[int, int]:
    """Maps each interrupt to the queue that it serves. A driver may keep those of queues beyond `count`."""
    shared = sorted(irq for irq, name in names.items() if name.startswith(f"{nic}-T"))
    if any(len(names[irq]) == CUT_HANDLER_LENGTH for irq in shared) and len(shared) == count:
        return {irq: queue for queue, irq in enumerate(shared)}
    matches = ((irq, pattern.fullmatch(name)) for irq, name in names.items() for pattern in QUEUE_HANDLERS)
    return {irq: int(match[1]) for irq, match in matches if match and int(match[1]) < count}


def _deal(irqs: Sequence[int], queue_of: Mapping[int, int], cpus: Sequence[int]) -> dict[int, list[int]]:
    """Gives queue n's interrupts to the nth core. The other interrupts take the cores in turn."""
    return {irq: [cpus[queue_of.get(irq, index) % len(cpus)]] for index, irq in enumerate(sorted(irqs))}


def _renumbered(old: Mapping[int, str], new: Mapping[int, str]) -> dict[int, int]:
    """Maps each interrupt's number to its old one, since a change of queues can renumber them."""
    numbers = {key: irq for irq, key in _keys(old).items()}
    return {irq: numbers[key] for irq, key in _keys(new).items() if key in numbers}


def _keys(names: Mapping[int, str]) -> dict[int, tuple[str, int]]:
    seen: Counter[str] = Counter()
    keys = {}
    for irq, name in sorted(names.items()):
        keys[irq] = name, seen[name]
        seen[name] += 1
    return keys
