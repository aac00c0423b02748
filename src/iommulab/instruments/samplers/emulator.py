"""Samples what the emulator of a simulated pair knows: the work of each core, and the IOTLB's counts."""

import bisect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from iommulab.instruments.samplers import iotlb
from iommulab.instruments.samplers.base import Abilities, Pass, Sampler
from iommulab.model.point import Variables
from iommulab.model.reading import IotlbCounts, Reading, Work
from iommulab.parsers import samples
from iommulab.support import clock
from iommulab.support.errors import LabError

_MIB = 2**20
# A sample of the work costs the guests nothing, so a pass has this many for each second or DURATION.
_WORK_SAMPLES = 200
_IOTLB_SAMPLES = 20
_SATURATED_PERCENT = 90


@dataclass
class Worked:
    samples: list[dict[str, Work]]
    dropped_frames: int | None = None


class SimulatedWork(Sampler[Worked]):
    @classmethod
    def applies(cls, variables: Variables, testbed: Abilities) -> bool:
        return testbed.is_simulated

    @contextmanager
    def watch(self, variables: Variables) -> Iterator[Worked]:
        emulator = self.machine.emulator
        assert emulator
        before = emulator.dropped_frames()
        with clock.sampling(emulator.work, _period(variables, _WORK_SAMPLES), self.machine.clock) as taken:
            yield (worked := Worked(taken))
        if before is not None and (after := emulator.dropped_frames()) is not None:
            worked.dropped_frames = after - before

    def read(self, taken: Worked, done: Pass) -> Reading:
        events, metrics = done.execution.events, done.reading.metrics
        if not events.keys() >= {"measure_start", "measure_stop"}:
            return Reading()  # the scripts' own start would be most of the work
        load = events["measure_start"], events["measure_stop"]
        start, stop = steady = samples.steady(events, *load)
        if stop <= start:
            return Reading()
        times = [sample["dut"].seconds - done.execution.began for sample in taken.samples]

        def growth(role: str, count: Callable[[Work], float], span: tuple[float, float]) -> float:
            counts = [count(sample[role]) for sample in taken.samples]
            return _at(span[1], times, counts) - _at(span[0], times, counts)

        # The cores of a guest or a domain are not the machine's, and its host works for it too.
        cpus = range(len(taken.samples[0]["dut"].instructions)) if self.machine.hypervisor else done.cpus
        instructions = growth("dut", lambda work: sum(work.instructions[cpu] for cpu in cpus), load)
        found = _for_each_unit(instructions, metrics)
        if not self.machine.hypervisor and "cpu_percent" in {*metrics, *done.reading.unmeasured}:
            # Linux gives its times in steps of 10 ms, which is too coarse for so short a run.
            busy = growth("dut", lambda work: sum(work.busy_seconds[cpu] for cpu in cpus), steady)
            metrics["cpu_percent"] = min(100, 100 * busy / (stop - start) / len(cpus))
            done.reading.unmeasured.pop("cpu_percent", None)
        if "generator" in taken.samples[0]:
            # By its instructions, since waiting for a full link is no work.
            busy = growth("generator", lambda work: max(work.instructions) / work.clock_hz, steady)
            found["generator_cpu_percent"] = percent = min(100, 100 * busy / (stop - start))
            if percent > _SATURATED_PERCENT:
                raise LabError(f"the generator was {percent:.0f}% busy, so it may have been the limit")
        if taken.dropped_frames is not None:
            found["nic_buffer_drops"] = taken.dropped_frames
        return Reading(found)


class SimulatedIotlb(Sampler[IotlbCounts]):
    variables = iotlb.VARIABLES

    @classmethod
    def applies(cls, variables: Variables, testbed: Abilities) -> bool:
        return testbed.simulates_iotlb

    @contextmanager
    def watch(self, variables: Variables) -> Iterator[IotlbCounts]:
        emulator, now = self.machine.emulator, self.machine.clock
        assert emulator
        counts = IotlbCounts("emulator", sizes=emulator.cache_sizes())
        if not iotlb.is_asked(variables):
            yield counts
            return
        period = _period(variables, _IOTLB_SAMPLES)
        with clock.sampling(lambda: (now(), emulator.iotlb_totals()), period, now) as taken:
            yield counts
        first = taken[0][1]
        counts.samples = [
            (when, {kind: totals[kind] - first[kind] for kind in first}) for when, totals in taken
        ]
        counts.totals = counts.samples[-1][1]

    def read(self, taken: IotlbCounts, done: Pass) -> Reading:
        done.proof |= taken.sizes
        if not taken.samples:
            return Reading()
        done.proof["iotlb_source"] = taken.source
        reading = iotlb.iotlb_metrics(taken, done.reading)
        reading.series["iotlb"] = taken.series(done.execution.began)
        return reading


def _period(variables: Variables, count: int) -> float:
    return float(variables.get("DURATION", 1)) / count


def _at(time: float, times: Sequence[float], counts: Sequence[float]) -> float:
    """Interpolates a count between its two nearest samples."""
    after = bisect.bisect_right(times, time)
    if after in (0, len(times)):
        return counts[max(0, after - 1)]
    share = (time - times[after - 1]) / (times[after] - times[after - 1])
    return counts[after - 1] + share * (counts[after] - counts[after - 1])


def _for_each_unit(instructions: float, metrics: dict[str, float]) -> dict[str, float]:
    units = {
        "mib": metrics.get("payload_bytes", 0) / _MIB,
        "transaction": metrics.get("transactions"),
        "io": metrics.get("ios"),
    }
    return {"instructions": round(instructions)} | {
        f"instructions_per_{unit}": instructions / count for unit, count in units.items() if count
    }
