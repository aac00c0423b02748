import pytest
from hypothesis import given
from hypothesis import strategies as st
from loopback_workloads import run_on_the_dut

from iommulab.measure import knee
from iommulab.model.reading import Reading
from iommulab.support.errors import LabError

LINK_BPS = 200e9


def search(throughput):
    return knee.search(
        lambda rate: Reading({"throughput_bps": throughput(LINK_BPS * rate / 100)}), 100, LINK_BPS
    )


@given(wall=st.floats(0.02, 0.95), beyond=st.floats(-0.3, 0.45))
def test_it_is_found_whether_the_curve_goes_on_rising_or_falls(wall, beyond):
    wall *= LINK_BPS
    found = search(lambda offered: offered if offered <= wall else wall + beyond * min(offered - wall, wall))
    assert found.metrics["knee_bps"] == pytest.approx(wall, rel=0.05)
    assert found.metrics["throughput_bps"] >= 0.98 * found.metrics["knee_bps"]
    assert len(found.series["knee_probes"]["offered_bps"]) <= 8


def test_a_link_that_loses_nothing_takes_one_pass_and_says_that_the_knee_lies_beyond():
    found = search(lambda offered: offered)
    assert (found.metrics["knee_bps"], found.series["knee_probes"]["offered_bps"]) == (LINK_BPS, [LINK_BPS])
    assert "may lie higher" in found.proof["knee"]


def test_a_link_that_always_loses_has_no_knee():
    with pytest.raises(LabError, match="none of 8 offered rates"):
        search(lambda offered: 0.9 * offered)


@pytest.mark.slow
def test_the_knee_of_a_limited_link_is_found_and_stored(tmp_path):
    limit = "%init@dut\ntc qdisc replace dev lo root tbf rate 230mbit burst 256kb latency 20ms\n"
    script = f"%variables\nRATE=10\nFIND_KNEE=on\n%include both.npf\n{limit}"
    campaign = run_on_the_dut(tmp_path, "iperf2-rx", script)
    (run,) = campaign.runs()
    probes = campaign.raw(run.id)["timed"]["series"]["knee_probes"]
    print(run.metrics, probes)
    assert run.metrics["knee_bps"] == pytest.approx(230e6, rel=0.05)
    assert probes["offered_bps"][0] == 1e9
    assert len(probes["offered_bps"]) <= 8
