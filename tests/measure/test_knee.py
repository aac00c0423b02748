import pytest
from hypothesis import given
from hypothesis import strategies as st
from loopback.workloads import run_on_the_dut

from iommulab.measure import knee
from iommulab.model.reading import Reading
from iommulab.support.errors import LabError

LINK_BPS = 200e9


def search(throughput, most_rate=100):
    def probe(rate):
        return Reading({"throughput_bps": throughput(LINK_BPS * rate / 100)})

    return knee.search(probe, {"RATE": most_rate, "MTU": 9000}, LINK_BPS)


@given(wall=st.floats(0.02, 0.95), beyond=st.floats(-0.3, 0.45))
def test_it_is_found_whether_the_curve_goes_on_rising_or_falls(wall, beyond):
    wall *= LINK_BPS
    found = search(lambda offered: offered if offered <= wall else wall + beyond * min(offered - wall, wall))
    assert found.metrics["knee_bps"] == pytest.approx(wall, rel=0.05)
    assert found.metrics["throughput_bps"] >= 0.98 * found.metrics["knee_bps"]
    assert len(found.series["knee_probes"]["offered_bps"]) <= 8


@pytest.mark.parametrize("most_rate", [50, 1000], ids=["below the link's limit", "on a nominal link"])
def test_a_link_that_loses_nothing_takes_one_pass_and_says_that_the_knee_lies_beyond(most_rate):
    found, offered = search(lambda offered: offered, most_rate), LINK_BPS * most_rate / 100
    assert (found.metrics["knee_bps"], found.series["knee_probes"]["offered_bps"]) == (offered, [offered])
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


@pytest.mark.parametrize(("mtu", "payload_share"), [(1500, 1448 / 1538), (9000, 8948 / 9038)])
def test_the_link_s_own_limit_is_no_wall(mtu, payload_share):
    def probe(rate):
        return Reading({"throughput_bps": min(rate / 100, payload_share) * LINK_BPS})

    found = knee.search(probe, {"RATE": 100, "MTU": mtu}, LINK_BPS)
    assert found.series["knee_probes"]["offered_bps"] == [pytest.approx(payload_share * LINK_BPS, rel=1e-3)]
    assert "all that the link carries" in found.proof["knee"]


def test_a_paced_link_s_limit_is_no_wall_either():
    def probe(rate):
        return Reading({"throughput_bps": min(rate / 100 * LINK_BPS, 10e9 * 1448 / 1514)})

    found = knee.search(probe, {"RATE": 100, "PACE_GBPS": 10}, LINK_BPS)
    assert len(found.series["knee_probes"]["offered_bps"]) == 1
    assert "all that the link carries" in found.proof["knee"]
