"""Times come from the hosts' own clocks, however late their output reaches the controller."""

import subprocess

import pytest
from helpers import write
from hypothesis import given
from hypothesis import strategies as st
from loopback import hosts

from iommulab.npf.point_run import Stream
from iommulab_analysis.store.campaigns import Campaign

# As iperf2 does, the receiver prints its streams' reports before the stop. The start is on the other host.
SCRIPT = """%script@dut
echo EVENT listening
until [ -e {started} ]; do sleep 0.005; done
sleep 1
head -c 30000 /dev/urandom | base64
echo EVENT measure_stop
echo RESULT-STOP $EPOCHREALTIME
%script@generator waitfor=listening autokill=false
echo EVENT measure_start
echo RESULT-START $EPOCHREALTIME
touch {started}
"""


@pytest.mark.slow
def test_a_burst_that_is_a_second_late_does_not_lengthen_the_interval(tmp_path):
    write(tmp_path / "own.npf", SCRIPT.format(started=tmp_path / "started"))
    with hosts.lab(is_distant=True) as lab:
        options = ["-i", lab.inventory, "--scale", "smoke", "--campaign", "own", "--no-report"]
        subprocess.run([*hosts.IOMMULAB, "run", "own.npf", *options], cwd=tmp_path, check=True)
    campaign = Campaign(tmp_path / "results/own")
    (run,) = campaign.runs()
    events = campaign.raw(run.id)["timed"]["events"]
    # Loopback hosts share this machine's clock, which gives the truth.
    truth = run.metrics["stop"] - run.metrics["start"]
    assert events["measure_stop"] - events["measure_start"] == pytest.approx(truth, abs=0.25)


@given(st.text(st.characters(exclude_characters="\x1d", codec="utf-8")), st.integers(1, 9), st.integers(1, 9))
def test_stamps_leave_the_text_whole_wherever_they_and_the_reads_fall(text, piece, read):
    printed = f"{text}\nEVENT measure_stop\n{text}".encode()
    sent = b"".join(
        b"\x1d%d.000000\x1d%s" % (at, printed[at : at + piece]) for at in range(0, len(printed), piece)
    )
    stream = Stream()
    events = [event for at in range(0, len(sent), read) for event in stream.add(sent[at : at + read], 0)]
    assert (stream.text(), events) == (printed.decode(), ["measure_stop"])
    line_end = len(f"{text}\nEVENT measure_stop".encode())
    assert stream.events["measure_stop"].printed == line_end - line_end % piece
