"""How fast simulated time passes, on a pair whose DUT has 16 cores."""

import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from iommulab.instruments.variables.points import complete
from iommulab.testbeds import catalogue
from iommulab.testbeds.config import boot_config
from line import Line

_PAIR = "[dut]\na iommulab_qemu_cpus=16\n[generator]\nb\n[all:vars]\niommulab_testbed=qemu\n"
_MOST_BOOT_SECONDS = 20
_COPYING = "for core in $(seq 0 {}); do timeout {} taskset -c $core dd if=/dev/zero of=/dev/null & done; wait"
# Each with its script, and the most real seconds that a simulated one may take.
_LOADS = {
    "one core in system calls": (_COPYING.format(0, 0.5), 30),
    "16 cores in system calls": (_COPYING.format(15, 0.1), 600),
    "idle": ("sleep 5", 1),
}


def lines(folder: Path) -> Iterator[Line]:
    (folder / "pair.ini").write_text(_PAIR)
    (pair,) = catalogue.listed_in(folder / "pair.ini")
    with closing(pair.open(folder)) as testbed:
        began = time.monotonic()
        dut = testbed.boot(boot_config(complete({"VARIANT": "lazy"}, "bench")))["dut"]
        seconds, clock = time.monotonic() - began, testbed.clock()
        target = f"{_MOST_BOOT_SECONDS} s"
        yield Line("Booting both hosts", f"{seconds:.1f} s", "", target, seconds <= _MOST_BOOT_SECONDS)
        for name, (script, most) in _LOADS.items():
            began, simulated = time.monotonic(), clock()
            dut.run(script, timeout=600)
            ratio = round((time.monotonic() - began) / (clock() - simulated), 1)
            yield Line(f"Real seconds for a simulated one, {name}", f"{ratio}", "", str(most), ratio <= most)
