"""The iperf workloads, with what an experiment may ask of them."""

import pytest
from helpers import run_campaign, write

pytestmark = [pytest.mark.guests, pytest.mark.xdist_group("guests")]

WORKLOADS = {
    "rx-udp": ("iperf2-rx", "TRANSPORT=udp"),
    "tx-udp": ("iperf2-tx", "TRANSPORT=udp"),
    "rx-tcp": ("iperf2-rx", ""),
    "three-tcp": ("iperf3", ""),
    "three-udp": ("iperf3", "TRANSPORT=udp\nDIRECTION=tx"),
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("iperf")
    shared = "%variables\nVARIANT=lazy\nCORES=1\nRATE=0.1\nSTREAMS=3\nMESSAGE_BYTES=700"
    scripts = [
        write(
            folder / f"{name}.npf",
            f"{shared}\n{variables}\n%include workloads/{tool}.npf\n%include counters/host.npf\n",
        )
        for name, (tool, variables) in WORKLOADS.items()
    ]
    return {run.experiment: run for run in run_campaign(folder, *scripts).runs()}


@pytest.mark.parametrize("name", WORKLOADS)
def test_the_streams_and_the_transport_are_the_experiment_s(runs, name):
    run = runs[name]
    assert (run.status, run.reason, run.variables["STREAMS"]) == ("ok", "", 3)
    assert ("datagrams_lost_percent" in run.metrics) == name.endswith("udp")
    assert run.metrics["payload_bytes"] > 100_000


@pytest.mark.parametrize(("name", "way"), [("rx-udp", "rx"), ("tx-udp", "tx"), ("three-udp", "tx")])
def test_a_datagram_has_the_size_that_was_asked(runs, name, way):
    assert runs[name].metrics[f"{way}_frame_bytes"] == pytest.approx(700 + 42, rel=0.05)
