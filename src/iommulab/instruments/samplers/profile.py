"""Profiles the DUT's CPU time with `perf record`. That slows the DUT, so it has a pass of its own."""

import functools
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from iommulab.hosts import ssh
from iommulab.instruments.samplers.base import Abilities, Pass, Sampler
from iommulab.instruments.samplers.iommu import probing
from iommulab.model.execution import Edge
from iommulab.model.point import Variable, Variables
from iommulab.model.reading import Reading
from iommulab.parsers import perf_stacks
from iommulab.support import shell_files, text, values
from iommulab_analysis.catalogue import stacks

_MOST_SAMPLES = 100_000  # on all CPUs together, which perf folds in seconds
_USUAL_HZ, _FEWEST_SAMPLES = 499, 1000  # on each CPU. A short load is sampled more often
_PATIENCE_SECONDS = 300


@dataclass
class Recording:
    process: subprocess.Popen[bytes] | None
    output: str = ""
    failure: str = ""


class Profile(Sampler[Recording]):
    variables = {"PROFILE": Variable(values.on_or_off, neutral="off")}
    own_pass = stacks.PASS
    follows_edges = True

    @classmethod
    def applies(cls, variables: Variables, testbed: Abilities) -> bool:
        return variables.get("PROFILE") == "on"

    @contextmanager
    def watch(self, variables: Variables) -> Iterator[Recording]:
        if not self._perf:
            yield Recording(None, failure="the DUT has no perf; install linux-perf or linux-tools-generic")
            return
        seconds = float(variables.get("DURATION", 10))
        each_second, most_hz = (
            int(_MOST_SAMPLES / seconds),
            max(_USUAL_HZ, int(_FEWEST_SAMPLES / seconds) - 1),
        )
        script = shell_files.call(__file__, "record_profile.sh", self._perf, each_second, most_hz)
        with self.machine.dut.start(script, root=True) as process:
            try:
                ssh.read_line(process, _PATIENCE_SECONDS)  # if perf has failed, its status says why
                yield (taken := Recording(process))
                taken.failure = f"perf gave no report in {_PATIENCE_SECONDS} s"
                with suppress(subprocess.TimeoutExpired):
                    taken.output, errors = map(text.printed, process.communicate(timeout=_PATIENCE_SECONDS))
                    taken.failure = f"perf failed: {text.last_lines(errors)}" if process.returncode else ""
            finally:
                process.kill()

    def at_edge(self, taken: Recording, edge: Edge) -> None:
        if taken.process:
            ssh.send(taken.process, f"{edge}\n".encode())
            ssh.read_line(taken.process, _PATIENCE_SECONDS)

    def read(self, taken: Recording, done: Pass) -> Reading:
        folded = {} if taken.failure else perf_stacks.parse(taken.output)
        if not (shares := stacks.shares(folded)):
            return Reading(unmeasured=dict.fromkeys(stacks.METRICS, taken.failure or "perf took no sample"))
        return Reading(
            shares, series={stacks.SERIES: {"stack": list(folded), "weight": list(folded.values())}}
        )

    @functools.cached_property
    def _perf(self) -> str:
        return probing.find_perf(self.machine.dut)
