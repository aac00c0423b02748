"""Counts the instructions that an emulated DUT executes for a load. docs/counting.md has the method."""

from collections.abc import Iterator
from contextlib import contextmanager

from iommulab.instruments.samplers.base import Abilities, Pass, Sampler
from iommulab.model.execution import Edge
from iommulab.model.point import Variables
from iommulab.model.reading import Effort, Reading
from iommulab.support.errors import DisturbedError
from iommulab.testbeds import counting

_MIB = 2**20
# After `Edge.CONNECTED` and `Edge.DONE` the script goes on by itself, a second later.
_PATIENCE_SECONDS = {Edge.LISTENING: 10, Edge.CONNECTED: 0.6, Edge.DONE: 0.6, Edge.ENDED: 10}
# A starved DUT moves less in its time, so the tool's own start and end weigh more. See docs/counting.md.
_LEAST_SHARE_OF_A_CORE = 0.2

Efforts = dict[Edge, Effort | None]


class Instructions(Sampler[Efforts]):
    variables = counting.VARIABLES
    follows_edges = True

    @classmethod
    def applies(cls, variables: Variables, testbed: Abilities) -> bool:
        return testbed.counts_instructions and counting.is_asked(variables)

    @contextmanager
    def watch(self, variables: Variables) -> Iterator[Efforts]:
        yield {}

    def at_edge(self, taken: Efforts, edge: Edge) -> None:
        taken[edge] = self.machine.effort_at_rest(_PATIENCE_SECONDS[edge])

    def read(self, taken: Efforts, done: Pass) -> Reading:
        metrics, events = done.reading.metrics, done.execution.events
        if "map_latency_s" in metrics:
            # The benchmark times its own calls, by a clock on which an instruction takes a nanosecond.
            nanoseconds = 1e9 * (metrics["map_latency_s"] + metrics["unmap_latency_s"])
            return Reading({"instructions_per_transaction": round(nanoseconds)})
        if not {Edge.CONNECTED, Edge.LISTENING} & taken.keys():
            return Reading(unmeasured=dict.fromkeys(counting.METRICS, "no script printed EVENT listening"))
        before = taken.get(Edge.CONNECTED, taken.get(Edge.LISTENING))
        after = taken.get(Edge.DONE, taken.get(Edge.ENDED))
        if not before or not after:
            raise DisturbedError(f"the DUT was not at rest {'after' if before else 'before'} the load")
        running = after.running_seconds - before.running_seconds
        busy = running + after.waiting_seconds - before.waiting_seconds
        # A disk's reads are a fixed number, however long they take.
        if running < _LEAST_SHARE_OF_A_CORE * busy and "ios" not in metrics:
            raise DisturbedError(
                f"this machine was too busy for a true count: the DUT got {running / busy:.0%} of a core"
            )
        found: dict[str, float] = {"instructions": after.instructions - before.instructions}
        if payload := metrics.get("payload_bytes"):
            found["instructions_per_mib"] = found["instructions"] / (payload / _MIB)
        if transactions := metrics.get("transactions"):
            found["instructions_per_transaction"] = found["instructions"] / transactions
        if ios := metrics.get("ios"):
            found["instructions_per_io"] = found["instructions"] / ios
        if seconds := events.get("measure_stop", 0) - events.get("measure_start", 0):
            found["cpu_percent"] = min(100, 100 * busy / seconds)
        return Reading(found)


class NotCounted(Sampler[Variables]):
    """Says why a point has no count, on a testbed where others have one."""

    @classmethod
    def applies(cls, variables: Variables, testbed: Abilities) -> bool:
        return testbed.counts_instructions and not counting.is_asked(variables)

    @contextmanager
    def watch(self, variables: Variables) -> Iterator[Variables]:
        yield variables

    def read(self, taken: Variables, done: Pass) -> Reading:
        return Reading(unmeasured=dict.fromkeys(counting.METRICS, counting.why_not(taken)))
