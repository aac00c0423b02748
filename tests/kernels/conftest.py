import functools
from pathlib import Path

import pytest
from helpers import BOOTABLE, run_campaign, write

# The default 10 ms is less than a busy host can hold a guest up for.
LIFETIME = """%variables
VARIANT=optimistic
LIFETIME_MS=250
QUOTA=16384
RATE=100
CORES=1
LRO=off
%include workloads/iperf2-rx.npf
%include counters/dma.npf
"""


@pytest.fixture(scope="session")
def campaign_on(tmp_path_factory):
    """Data through every variant. On the lab kernel, the designs' experiments share those boots."""

    @functools.cache
    def run(kernel):
        home = tmp_path_factory.mktemp(kernel)
        # A small space, so that nextfit wraps under load. The debug kernel is many times slower.
        sizes = "NEXTFIT_PAGES=16384\nMIB=4" if kernel == "lab" else "NEXTFIT_PAGES=8192\nMIB=1"
        sweep = f"VARIANT={{{','.join(BOOTABLE)}}}\nKERNEL={kernel}\n{sizes}\n"
        script = Path(__file__).with_name("integrity.npf").read_text()
        scripts = [write(home / "integrity.npf", f"%variables\n{sweep}{script}")]
        if kernel == "lab":
            scripts += ["designs", write(home / "lifetime.npf", LIFETIME)]
        return run_campaign(home, *scripts)

    return run
