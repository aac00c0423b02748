"""Guest instructions for a map and an unmap, from QEMU's log of each one that it executes."""

import re
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from iommulab.instruments.variables import overrides
from iommulab.measure.dut import Dut
from iommulab.measure.measurer import Measurer
from iommulab.npf.client import Npf
from iommulab.planning import experiments
from iommulab.planning.plan import PlannedRun
from iommulab.support import processes
from iommulab.testbeds.inventory import loading
from iommulab.testbeds.qemu.running import OpenGuests
from iommulab.testbeds.qemu.testbed import QemuTestbed
from iommulab_analysis.store.records import Run
from line import Line

_PAIR = "[dut]\na iommulab_qemu_cpus=1\n[generator]\nb\n[all:vars]\niommulab_qemu_invalidation_ns=0\n"
_CALLER, _CALLS = "map_benchmark_thread", ("dma_map_page_attrs", "dma_unmap_page_attrs")
_LOG_BYTES = 30 << 20
_LEAST_CALLS = 50


def _median_instructions(log: Path, kallsyms: str) -> float:
    symbols = {name: int(address, 16) for address, _, name, *_ in map(str.split, kallsyms.splitlines())}
    caller = range(
        symbols[_CALLER], min(address for address in symbols.values() if address > symbols[_CALLER])
    )
    lengths: dict[int, list[int]] = {symbols[name]: [] for name in _CALLS}
    entered = None
    for index, word in enumerate(re.findall(rb"\[[0-9a-f]+/([0-9a-f]+)/", log.read_bytes())):
        address = int(word, 16)
        if entered is None and address in lengths:
            entered = address, index
        elif entered and address in caller:
            lengths[entered[0]].append(index - entered[1])
            entered = None
    assert min(map(len, lengths.values())) >= _LEAST_CALLS, f"too few calls in {log.stat().st_size} bytes"
    return sum(statistics.median(of_call) for of_call in lengths.values())


def _count(testbed: OpenGuests, npf: Npf, folder: Path, kernel: str, variant: str) -> dict[str, float]:
    """With the counters off and, where the variant has them, on."""
    sweep = overrides.parse_overrides([f"KERNEL={kernel}", f"VARIANT={variant}", "THREADS=1"])
    (experiment,) = experiments.load(npf, experiments.find(["map-benchmark"]), "quick", sweep)
    config = experiment.config_of(experiment.points[0])
    pair, log, found = Dut(testbed, folder).reach(config), folder / "executed", {}
    dut = pair.dut.endpoint
    for counting in ("off", "on") if config.variant.designs else ("off",):
        planned = PlannedRun(experiment, experiment.points[0] | {"COUNT_DMA": counting, "DURATION": 0.5}, 1)
        unnamed = dict.fromkeys(
            ("experiment", "scale", "point", "script", "testbed_id", "kernel_id", "testbed"), ""
        )
        run = Run(variables={}, repetition=1, emulated=True, **unnamed)  # type: ignore[arg-type]
        with ThreadPoolExecutor() as pool:
            measuring = pool.submit(Measurer(testbed, npf, pair).measure, planned, run)
            dut.run("until pgrep dma-map-bench; do sleep 0.02; done")
            time.sleep(1)  # for the shell to be gone
            testbed.monitor(f"logfile {log}", "one-insn-per-tb on", "log exec,nochain")
            processes.poll(lambda: log.stat().st_size > _LOG_BYTES, 30)
            testbed.monitor("log none", "one-insn-per-tb off", "logfile /dev/null")
            measuring.result()
        assert run.status == "ok", run.reason
        found[counting] = _median_instructions(log, dut.run("cat /proc/kallsyms"))
        log.unlink()
    pair.put_back()
    return found


def lines(folder: Path) -> Iterator[Line]:
    (folder / "pair.ini").write_text(_PAIR)
    pair = QemuTestbed(loading.load(folder / "pair.ini"))
    with closing(Npf(folder)) as npf, closing(pair.open(folder)) as testbed:
        for mode in ("strict", "lazy"):
            stock, lab = (_count(testbed, npf, folder, kernel, mode)["off"] for kernel in ("stock", "lab"))
            yield Line(
                f"Instructions for a map and unmap, `{mode}` on `lab`",
                f"{lab:,.0f} ({lab / stock - 1:+.1%})",
                f"`stock`: {stock:,.0f}",
                "2%",
                abs(lab / stock - 1) <= 0.02,
            )
        counts = _count(testbed, npf, folder, "lab", "magazine-strict")
    measured = f"{counts['on']:,.0f} ({counts['on'] / counts['off'] - 1:+.0%})"
    yield Line("The same for `magazine-strict`, counters on", measured, f"Counters off: {counts['off']:,.0f}")
