"""fio's JSON, from the real tool on a file of our own."""

import json
import subprocess

import pytest
from helpers import cli, fixture, write

from iommulab.parsers import fio
from iommulab.support.errors import ToolError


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
    ],
)
def test_what_gives_no_single_rate_is_refused(tmp_path, options, cause):
    with pytest.raises(ToolError, match=cause):
        fio.parse(run(tmp_path, *options))
