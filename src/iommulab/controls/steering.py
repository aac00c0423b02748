"""Which core takes each of the NIC's interrupts, and which cores send on each of its queues."""

from collections.abc import Sequence
from dataclasses import dataclass

from iommulab.controls.state import State
from iommulab.hosts import interrupts, queues
from iommulab.hosts.facts import HostFacts, cpu_listing
from iommulab.support.errors import NotMeasurableError


@dataclass(frozen=True)
class Steering:
    interrupts: dict[int, list[int]]
    senders: dict[int, list[int]]


def as_at_boot(boot: State, now: State) -> Steering:
    old_numbers = interrupts.renumbered(boot.interrupt_names, now.interrupt_names)
    return Steering(
        now.interrupts | {irq: boot.interrupts[old] for irq, old in old_numbers.items()},
        {queue: boot.queues.senders.get(queue, cpus) for queue, cpus in now.queues.senders.items()},
    )


def over(cpus: Sequence[int], queue_count: int | None, boot: State, now: State) -> Steering:
    """Without a `queue_count`, the queues are the boot's, and so are their senders."""
    if not queue_count:
        # A lone queue's interrupts for receiving and for sending may as well have a core each.
        queue_of = now.queue_of_interrupt if now.queues.count > 1 else {}
        return Steering(interrupts.deal(list(now.interrupts), queue_of, cpus), as_at_boot(boot, now).senders)
    queue_of = now.queue_of_interrupt if queue_count > 1 else dict.fromkeys(now.interrupts, 0)
    own = queues.senders(queue_count, cpus)
    senders = {queue: own.get(queue, []) for queue in now.queues.senders}
    return Steering(interrupts.deal(list(now.interrupts), queue_of, cpus), senders)


def changes(nic: str, wanted: Steering, now: State) -> list[str]:
    moves = [
        f"echo {cpu_listing(cpus)} >/proc/irq/{irq}/smp_affinity_list || true"
        for irq, cpus in wanted.interrupts.items()
        if now.interrupts[irq] != cpus
    ]
    return moves + [
        queues.set_senders(nic, queue, cpus)
        for queue, cpus in wanted.senders.items()
        if now.queues.senders[queue] != cpus
    ]


def check_possible(facts: HostFacts, now: State, queue_count: int | None, nic: str) -> None:
    """Raise where the steering would hold only because too little is known of the NIC."""
    # Xen's guest has no device, and no cores but the point's.
    has_nothing_to_steer = not facts.pci_id and now.cpus == facts.online_cpus
    if not now.interrupts and not has_nothing_to_steer:
        raise NotMeasurableError(f"no interrupt of {nic} was found, so none can be kept to the point's cores")
    if not queue_count or queue_count == 1:
        return
    if len(now.cpus) > 1 and len(set(now.queue_of_interrupt.values())) < queue_count:
        raise NotMeasurableError(
            f"the interrupts of {nic} do not tell by their names which queue each serves"
        )
    if not now.queues.rss:
        raise NotMeasurableError(f"{nic} shows no RSS table, so not every queue may receive")
    if now.queues.rss != list(range(queue_count)):
        raise NotMeasurableError(
            f"the RSS table of {nic} does not feed all of its queues; "
            f"'ethtool -X {facts.interface} default' resets it"
        )
