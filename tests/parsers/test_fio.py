"""fio's JSON, from the real tool on a file of our own."""

import json
import signal
import subprocess

import pytest
from helpers import cli, fixture, write

from iommulab.parsers import fio
from iommulab.support.errors import ToolError

JSON = "--output-format=json"
PACED = ("--rate_iops=200", "--time_based=1")


def run(folder, *options):
    command = ["fio", "--name=job", "--filename=data", "--size=1m", "--bs=4k", *options]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False).stdout


def test_a_guest_s_report_gives_its_rate_and_latencies():
    found = fio.metrics(fixture("fio-randread.txt"))
    assert (found["ios"], found["payload_bytes"]) == (2176, 2176 * 4096)
    assert found["throughput_bps"] == pytest.approx(8 * 4096 * found["iops"], rel=1e-3)
    assert (found["latency_p50_s"], found["latency_p99_s"]) == (0.000342016, 0.006455296)


@pytest.mark.parametrize("form", ["json", "json+", "normal,json"])
def test_jobs_add_up_and_only_a_group_has_percentiles(tmp_path, form):
    apart = fio.parse(run(tmp_path, "--numjobs=3", f"--output-format={form}"))["read"]
    together = fio.parse(run(tmp_path, "--numjobs=3", "--group_reporting", f"--output-format={form}"))["read"]
    assert (apart["ios"], apart["bytes"]) == (together["ios"], together["bytes"]) == (768, 3 * 2**20)
    assert (list(apart["latency_s"]), "p99" in together["latency_s"]) == (["mean"], True)


def test_two_directions_never_become_one_rate(tmp_path):
    output = run(tmp_path, "--rw=randrw", "--output-format=json")
    report = json.loads(cli("parse", "fio", write(tmp_path / "saved", output)).out)
    assert report["read"]["ios"] + report["write"]["ios"] == 256
    with pytest.raises(ToolError, match="read and write would become one rate"):
        fio.metrics(output)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "run it with --output-format=json"),
        (["--output-format=json", "--direct=1", "--bs=100"], "failed with error 22"),
        (["--output-format=json", "--name=next", "--size=1m", "--stonewall"], "several groups"),
        ([JSON, "--name=next", "--size=1m", "--wait_for=job"], "wait_for"),
        (
            [JSON, "--group_reporting", "--name=next", "--size=1m", "--wait_for=job", "--group_reporting"],
            "wait_for",
        ),
        ([JSON, "--name=next", "--size=1m", "--startdelay=200ms"], "startdelay"),
        ([JSON, "--numjobs=2", "--startdelay=100ms-300ms"], "startdelay"),
    ],
)
def test_what_gives_no_single_rate_is_refused(tmp_path, options, cause):
    with pytest.raises(ToolError, match=cause):
        fio.parse(run(tmp_path, *options))


def test_a_delay_that_all_jobs_share_is_no_obstacle(tmp_path):
    assert fio.parse(run(tmp_path, JSON, "--numjobs=2", "--startdelay=100ms"))["read"]["ios"] == 512


def test_a_group_with_one_delayed_job_is_refused(tmp_path):
    both = (*PACED, "--runtime=300ms", "--group_reporting")
    output = run(tmp_path, JSON, *both, "--name=next", "--size=1m", *both, "--startdelay=400ms")
    with pytest.raises(ToolError, match="startdelay"):
        fio.parse(output)


def test_a_job_that_ends_sooner_counts_for_its_share_of_the_time(tmp_path):
    output = run(tmp_path, JSON, *PACED, "--runtime=200ms", "--name=long", "--size=1m", *PACED, "--runtime=1")
    read = fio.parse(output)["read"]
    assert read["iops"] == pytest.approx(read["ios"] / read["elapsed_s"])
    assert read["throughput_bits_per_s"] == pytest.approx(8 * read["bytes"] / read["elapsed_s"], rel=1e-4)


def test_a_run_that_a_signal_ended_fails_with_or_without_fio_s_note(tmp_path):
    command = ["fio", JSON, "--status-interval=1", "--name=job", "--size=1m", *PACED, "--runtime=1m"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        output += process.stdout.read()
    outcome = cli("parse", "fio", write(tmp_path / "saved", output))
    assert (outcome.code, outcome.out) == (1, "")
    assert "signal 15" in outcome.err
    with pytest.raises(ToolError, match="of 60 s"):
        fio.parse(output.replace("fio: terminating on signal 15", ""))


def test_reports_of_one_run_give_the_last_and_those_of_two_are_refused():
    report = json.loads("{" + fixture("fio-randread.txt").partition("{")[2])
    first = json.dumps(report)
    report["timestamp"] += 3
    with pytest.raises(ToolError, match="more than one"):
        fio.parse(first + json.dumps(report))
    report["jobs"][0]["elapsed"] += 3
    report["jobs"][0]["read"]["total_ios"] = 5000
    assert fio.parse(first + json.dumps(report))["read"]["ios"] == 5000


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_latency_that_was_not_timed_is_not_zero(tmp_path, jobs):
    output = run(tmp_path, JSON, "--gtod_reduce=1", f"--numjobs={jobs}")
    assert fio.parse(output)["read"]["latency_s"] is None
    assert sorted(fio.metrics(output)) == ["iops", "ios", "payload_bytes", "throughput_bps"]


def test_each_percentile_keeps_its_digits(tmp_path):
    output = run(tmp_path, JSON, "--disable_lat=1", "--percentile_list=10:99.9999:99.99999:100")
    assert list(fio.parse(output)["read"]["latency_s"]) == ["p10", "p99.9999", "p99.99999", "p100"]


@pytest.mark.parametrize(("unified", "ways"), [("mixed", ["mixed"]), ("both", ["read", "write"])])
def test_unified_directions_are_counted_once(tmp_path, unified, ways):
    report = fio.parse(run(tmp_path, JSON, "--rw=randrw", f"--unified_rw_reporting={unified}"))
    assert (list(report), sum(direction["ios"] for direction in report.values())) == (ways, 256)
