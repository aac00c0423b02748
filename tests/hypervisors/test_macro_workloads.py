"""netperf, Apache and OLTP over NFS, on one boot of real guests."""

import re

import pytest
from helpers import run_campaign, warnings_of, write

pytestmark = pytest.mark.virt

HOST = "%include counters/host.npf\n"
LEFT = """%script@{0} autokill=false
echo RESULT-{0}_PROCESSES $(pgrep -cx 'netserver|apache2|mariadbd|nfsd|nfsdcld|rpc.mountd')
echo RESULT-{0}_MOUNTS $(grep -cE 'nfs|oltp' /proc/mounts)
"""
BRIEF = """%init@dut
printf '#!/bin/sh\\nexec /usr/bin/sysbench "$@" --time=1\\n' | install /dev/stdin /usr/local/bin/sysbench
%exit@dut
rm /usr/local/bin/sysbench
"""
SCRIPTS = {
    "stream": "NETPERF_TEST={TCP_STREAM,TCP_MAERTS}\n%include workloads/netperf-rx.npf\n" + HOST,
    "requests": "MESSAGE_BYTES=200\n%include workloads/netperf-udp-rr.npf\n" + HOST,
    "apache": "FILE_BYTES=50000\n%include workloads/apache.npf\n" + HOST,
    # Its scripts are ended under load, as they are when the controller dies.
    "cut-short": "%include workloads/oltp.npf\n%script@generator waitfor=measure_start\nsleep 1; exit 3\n",
    "oltp": "%include workloads/oltp.npf\n" + HOST,
    "brief": "%include workloads/oltp.npf\n" + BRIEF,
    "afterwards": LEFT.format("dut") + LEFT.format("generator"),
    "occupy": "%script@generator\nmount -t nfsd nfsd /proc/fs/nfsd && rpc.nfsd -N 3 1 && echo RESULT 1\n",
    "occupied": "%include workloads/oltp.npf\n",
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    home = tmp_path_factory.mktemp("macro")
    scripts = [
        write(home / f"{name}.npf", f"%variables\nVARIANT=strict\n{rest}") for name, rest in SCRIPTS.items()
    ]
    stored = list(run_campaign(home, *scripts).runs())
    return {name: [run for run in stored if run.experiment == name] for name in SCRIPTS}


def test_netperf_s_stream_goes_the_way_that_was_asked(runs):
    for run, (way, back) in zip(runs["stream"], [("rx", "tx"), ("tx", "rx")], strict=True):
        assert (run.reason, run.proof["workload_tool"]) == ("", "netperf")
        assert run.metrics["throughput_bps"] == pytest.approx(run.metrics[f"{way}_bps"], rel=0.4)
        assert run.metrics[f"{way}_bps"] > 10 * run.metrics[f"{back}_bps"]


def test_each_udp_transaction_is_one_frame_each_way(runs):
    (run,) = runs["requests"]
    assert run.reason == ""
    assert run.metrics["transactions_per_s"] == pytest.approx(run.metrics["rx_packets_per_s"], rel=0.4)
    assert run.metrics["tx_frame_bytes"] == pytest.approx(242, abs=8)


def test_apache_serves_the_file(runs):
    (run,) = runs["apache"]
    assert (run.reason, run.proof["workload_tool"]) == ("", "ab")
    assert run.metrics["throughput_bps"] / 8 / run.metrics["transactions_per_s"] > 49_000
    assert run.metrics["throughput_bps"] == pytest.approx(run.metrics["tx_bps"], rel=0.5)


def test_a_database_s_load_that_ends_early_fails(runs):
    (run,) = runs["brief"]
    assert re.search(r"sysbench ran for [\d.]+ of 3 s", run.reason)


def test_the_database_s_pages_cross_the_link_after_a_run_that_was_cut_short(runs):
    (broken,), (run,) = runs["cut-short"], runs["oltp"]
    assert "exited with status 3" in broken.reason
    assert (run.reason, run.proof["workload_tool"], warnings_of(run)) == ("", "sysbench", [])
    for way in ("rx", "tx"):
        assert run.metrics[f"{way}_bps"] / 8 / run.metrics["transactions_per_s"] > 16384


def test_nothing_is_left_behind(runs):
    assert runs["afterwards"][0].metrics == {
        f"{role}_{kind}": 0 for role in ("dut", "generator") for kind in ("processes", "mounts")
    }


def test_a_generator_that_serves_nfs_is_refused(runs):
    (run,) = runs["occupied"]
    assert run.status == "not_measurable"
    assert "serves NFS already" in run.reason
