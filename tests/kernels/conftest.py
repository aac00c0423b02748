import pytest
from helpers import run_campaign, write

LIFETIME = """%variables
VARIANT=optimistic
QUOTA=16384
RATE=100
CORES=1
LRO=off
%include workloads/iperf2-rx.npf
%include counters/dma.npf
"""


@pytest.fixture(
    scope="session",
    params=[
        pytest.param("lab", marks=pytest.mark.kernels),
        pytest.param("lab-debug", marks=pytest.mark.debug_kernel),
    ],
)
def kernel(request):
    return request.param


@pytest.fixture(scope="session")
def designs(tmp_path_factory):
    """The designs' experiments, on the lab kernel."""
    home = tmp_path_factory.mktemp("designs")
    return run_campaign(home, "designs", "newer", write(home / "lifetime.npf", LIFETIME))
