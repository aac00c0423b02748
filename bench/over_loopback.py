"""On loopback hosts: dead time, the sampler on a real CPU, a distant controller, and many pairs."""

import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from loopback import hosts, stock_npf, workloads

import scripts
from iommulab_analysis.store.campaigns import Campaign
from line import Line

_RUNS = 40
_PAIRS, _SLEEP_SECONDS, _SLEEPS = 8, 10, 6


def _iommulab(lab: hosts.Lab, folder: Path, files: list[Path], expected_runs: int) -> float:
    """The seconds of the whole command."""
    options = [
        "-i",
        lab.inventory,
        "--repetitions",
        "1",
        "--no-report",
        "--results",
        folder,
        "--campaign",
        "bench",
    ]
    began = time.monotonic()
    subprocess.run([*hosts.IOMMULAB, "run", *files, *map(str, options)], check=True, capture_output=True)
    seconds = time.monotonic() - began
    assert len(Campaign(folder / "bench").finished()) == expected_runs
    return seconds


def dead_time(folder: Path) -> Iterator[Line]:
    clock, script = folder / "clock", folder / "instant.npf"
    script.write_text(
        scripts.CLIENT_AND_SERVER.format(runs=_RUNS, variables="", work=f"echo $began >>{clock}")
    )

    def mean_gap() -> float:
        times = list(map(float, clock.read_text().split()))
        clock.unlink()
        return (times[-1] - times[0]) / (len(times) - 1)

    with hosts.lab() as lab:
        _iommulab(lab, folder / "results", [script], _RUNS)
        ours = mean_gap()
        rows = stock_npf.run(lab, script, {"dut": "dut0", "generator": "generator0"})
        assert len(rows) == _RUNS
        stock = mean_gap()
    yield Line(
        "Dead time for each run, on loopback",
        f"{ours * 1e3:.0f} ms, or 1/{stock / ours:.1f}",
        f"Stock NPF: {stock * 1e3:,.0f} ms",
        "1/8",
        ours <= stock / 8,
    )


def sampler(folder: Path) -> Iterator[Line]:
    script = folder / "sampler.npf"
    script.write_text(scripts.SAMPLERS_ALONE.format(variables="") + "%include counters/host.npf\n")
    with hosts.lab() as lab:
        _iommulab(lab, folder / "results", [script], 1)
    (run,) = Campaign(folder / "results/bench").runs()
    percent = run.metrics["samplers_percent"]
    yield Line(
        "The host sampler on a real CPU, each second", f"{percent:.2f}% of a core", "", "1%", percent < 1
    )


def distant_controller(folder: Path) -> Iterator[Line]:
    script = "%config\nn_runs=3\n%variables\nRATE=10\n%include both.npf STREAMS=384 DURATION=8\n"
    rates = {}
    for is_distant in (False, True):
        (home := folder / str(is_distant)).mkdir()
        runs = workloads.run_on_the_dut(home, "iperf2-rx", script, is_distant).runs()
        rates[is_distant] = statistics.median(
            run.metrics["throughput_bps"] for run in runs if run.status == "ok"
        )
    error = rates[True] / rates[False] - 1
    yield Line(
        "iperf2's rate with the controller 150 ms away",
        f"{rates[True] / 1e6:,.1f} Mb/s ({error:+.2%})",
        f"A near one: {rates[False] / 1e6:,.1f} Mb/s",
        "Within 0.5%",
        abs(error) <= 0.005,
    )


def many_pairs(folder: Path) -> Iterator[Line]:
    files = [folder / f"sleep{index}.npf" for index in range(_PAIRS)]
    for script in files:
        sweep = f"%variables\nN=[1-{_SLEEPS}]\nDURATION={_SLEEP_SECONDS}\n"
        script.write_text(f"{sweep}%script@generator\nsleep $DURATION\necho RESULT-VALUE $N\n")
    seconds = {}
    for pairs in (_PAIRS, 1):
        with hosts.lab(pairs) as lab:
            seconds[pairs] = _iommulab(lab, folder / f"results{pairs}", files, _PAIRS * _SLEEPS)
    gain = seconds[1] / seconds[_PAIRS]
    yield Line(
        "Eight pairs against one",
        f"{seconds[_PAIRS]:.0f} s, or {gain:.2f} times as fast",
        f"One pair: {seconds[1]:.0f} s",
        "7 times",
        gain >= 7,
    )
