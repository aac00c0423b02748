"""A user's own scripts on two guests that an ordinary inventory describes as servers."""

import subprocess
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import IOMMULAB, cli, servers_inventory, write

from iommulab.instruments.variables import points
from iommulab.support import processes
from iommulab.testbeds import catalogue as testbeds
from iommulab.testbeds.config import boot_config
from iommulab.testbeds.inventory import loading
from iommulab_analysis.store.campaigns import Campaign

pytestmark = [pytest.mark.guests, pytest.mark.xdist_group("guests")]

SCRIPTS = {
    "own": """%variables
SIZE={0,3}
CORES=1
MTU=4000
%late_variables
DOUBLE=EXPAND($(( $SIZE * 2 )))
%init@dut
echo boot >>inits
%file note
$DOUBLE
%script@dut autokill=false
echo EVENT ready
sleep 987 &
wait
%script@generator waitfor=ready
echo RESULT-NOTE $(cat note)
echo RESULT-MTU $(cat /sys/class/net/${generator:0:ifname}/mtu)
%exit@dut
echo RESULT-CORES $(nproc)
echo RESULT-INITS $(wc -l <inits)
""",
    "paced": """%variables
PACE_GBPS=0.01
NETPERF_TEST={TCP_STREAM,TCP_MAERTS}
%include workloads/netperf-rx.npf
""",
    "unset": """%script
echo RESULT-MTU $(cat /sys/class/net/${dut:0:ifname}/mtu)
echo RESULT-CORES $(nproc)
""",
    "warns": """%script@dut sudo=true
echo '<3>DMAR: [DMA Write] injected by a test' >/dev/kmsg
echo RESULT 1
""",
    "exits": "%script@dut\necho RESULT 1\necho 'no such luck' >&2\nexit 3\n",
    "exits-255": "%script@dut\nexit 255\n",
    "silent": "%script@dut\ntrue\n",
    "hangs": """%config
timeout=2
%script@dut autokill=false
trap '' TERM
sleep 987
%script@generator waitfor=never
true
""",
    "meddles": "%variables\nMTU=3000\n%script@dut\nip link set dev ${dut:0:ifname} mtu 2000\necho RESULT 1\n",
    "requires": "%require\necho 'no frobnicator'; false\n%script@dut\necho RESULT 1\n",
    "huge": "%variables\nMTU=20000\n%script@dut\necho RESULT 1\n",
    "lro": "%variables\nLRO=on\n%script@dut\necho RESULT 1\n",
}


@pytest.fixture(scope="module")
def guests():
    with (
        processes.scratch_folder() as scratch,
        closing(testbeds.for_inventory(loading.load(Path("qemu-e1000e"))).open(scratch)) as testbed,
    ):
        endpoints = testbed.boot(boot_config(points.complete({"VARIANT": "passthrough"}, "")))
        yield SimpleNamespace(testbed=testbed, endpoints=endpoints, dut=endpoints["dut"])


@pytest.fixture(scope="module")
def runs(guests, tmp_path_factory):
    home = tmp_path_factory.mktemp("own scripts")
    scripts = [write(home / f"{name}.npf", content) for name, content in SCRIPTS.items()]
    lab = servers_inventory(home / "lab.json", guests.testbed, guests.endpoints)
    command = [
        *IOMMULAB,
        "run",
        *scripts,
        "-i",
        lab,
        "--repetitions",
        "1",
        "--campaign",
        "own",
        "--no-report",
    ]
    assert subprocess.run(command, cwd=home, timeout=600, check=False).returncode == 1
    by_experiment = {name: [] for name in SCRIPTS}
    for run in Campaign(home / "results/own").runs():
        by_experiment[run.experiment].append(run)
    return by_experiment


def test_a_script_that_prints_result_lines_needs_no_python(runs):
    assert [(run.reason, run.metrics) for run in runs["own"]] == [
        ("", {"note": note, "mtu": 4000, "cores": 1, "inits": 1}) for note in (0, 6)
    ]


def test_the_mode_that_was_found_is_stored_and_guests_count_as_emulated(runs):
    run = runs["own"][0]
    assert (run.variables["VARIANT"], run.proof["iommu_mode"], run.emulated) == (
        "current",
        "passthrough",
        True,
    )


def test_a_point_inherits_nothing_from_the_one_before(runs):
    assert runs["unset"][0].metrics == {"mtu": 1500, "cores": 2}


def test_a_kernel_warning_is_recorded_on_its_own_run_alone(runs):
    warned = {
        name
        for name, of_script in runs.items()
        for run in of_script
        if "injected" in "".join(run.kernel_warnings)
    }
    assert warned == {"warns"}


@pytest.mark.parametrize(
    ("name", "status", "reason"),
    [
        ("exits", "failed", "exited with status 3: no such luck"),
        ("exits-255", "failed", "exited with status 255"),
        ("silent", "failed", "no script printed a result"),
        ("hangs", "failed", "timed out after 2 s, still waiting for EVENT never"),
        ("meddles", "failed", "after the run, MTU on server-dut: asked for 3000, found 2000"),
        ("requires", "not_measurable", "no frobnicator"),
        ("huge", "not_measurable", "takes MTUs from"),
        ("lro", "not_measurable", "e1000e on server-dut has no LRO"),
    ],
)
def test_a_bad_run_is_stored_with_its_cause_and_no_number(runs, name, status, reason):
    (run,) = runs[name]
    assert (run.status, run.metrics) == (status, {})
    assert reason in run.reason


def test_the_hosts_are_left_with_no_process_file_or_setting_of_the_run(guests, runs):
    for endpoint in guests.endpoints.values():
        assert "sleep 987" not in endpoint.run("ps -eo args")
        assert "iommulab" not in endpoint.run("ls /tmp")
        assert set(endpoint.run("cat /sys/class/net/eth*/mtu").split()) == {"1500"}


def test_an_unknown_host_key_is_refused_whatever_the_inventory_says(guests, tmp_path):
    lax = ["-o", f"UserKnownHostsFile={tmp_path}/none", "-o", "StrictHostKeyChecking=no"]
    outcome = cli(
        "doctor",
        "-i",
        servers_inventory(tmp_path / "lab.json", guests.testbed, guests.endpoints, ssh_options=lax),
    )
    assert outcome.code == 1
    assert "Host key verification failed" in outcome.out


def test_the_nic_that_carries_ssh_is_refused(guests, tmp_path):
    outcome = cli(
        "doctor",
        "-i",
        servers_inventory(
            tmp_path / "lab.json", guests.testbed, guests.endpoints, dut_nic="52:54:00:00:00:01"
        ),
    )
    assert outcome.code == 1
    assert "carries SSH" in outcome.out


def test_a_shell_is_in_each_variant_in_turn_and_the_second_takes_no_boot(tmp_path):
    look = "cat /sys/bus/pci/devices/0000:00:10.0/iommu_group/type /proc/sys/kernel/random/boot_id"
    command = [*IOMMULAB, "shell", "strict", "lazy", "--run", look]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    first_type, first_boot, second_type, second_boot = printed.split()
    assert (first_type, second_type, second_boot) == ("DMA", "DMA-FQ", first_boot)


def test_a_server_s_pace_holds_both_ways_and_ends_with_its_point(runs):
    for run in runs["paced"]:
        assert (run.reason, run.proof["generator"]["pace_bps"]) == ("", 10**7)
        assert 0.5e7 < run.metrics["throughput_bps"] <= 1.05e7
    assert runs["unset"][0].proof["generator"]["pace_bps"] is None
