"""Runs that were stored as good and are not. The warnings are written from the drivers' source."""

import csv
import io
import json

import pytest
from helpers import FROZEN, cli, make_run, store

from iommulab.model.devices import Disk
from iommulab_analysis.report import summaries
from iommulab_analysis.store import witness
from iommulab_analysis.store.campaigns import Campaign

TIMEOUT = "dut: [ 33.8] nvme nvme0: I/O tag 7 (6105) opcode 0x2 (I/O Cmd) QID 1 timeout, reset controller"


@pytest.mark.parametrize(
    "line",
    [
        TIMEOUT,
        "nvme nvme0: I/O 12 QID 3 timeout, completion polled",
        "nvme nvme0: controller is down; will reset: CSTS=0x3, PCI_STATUS=0x10",
        "mlx5_core 0000:17:00.0 ens1: NETDEV WATCHDOG: CPU: 3: transmit queue 2 timed out 15360 ms",
        "NETDEV WATCHDOG: ens1 (ice): transmit queue 0 timed out",
        "vmxnet3 0000:17:00.0 ens1: tx hang",
        "e1000e 0000:17:00.0 ens1: Detected Hardware Unit Hang:",
        "igb 0000:17:00.0 ens1: Reset adapter",
        "bnxt_en 0000:17:00.0 ens1: TX timeout detected, starting reset task!",
        "bnxt_en 0000:17:00.0 ens1: Detected firmware fatal condition, initiating reset",
    ],
)
def test_a_timeout_or_reset_counts_for_the_test_device_alone(line):
    assert line in witness.device_fault([line], ["0000:17:00.0", "ens1", "nvme0"])
    assert witness.device_fault([line], ["0000:18:00.0", "ens", "nvme01"]) == ""


@pytest.mark.parametrize(("name", "controller"), [("nvme12n1", "nvme12"), ("nvme0c3n2", "nvme3")])
def test_a_disk_is_logged_under_its_controller_s_name(name, controller):
    assert Disk("0000:01:00.0", None, name).names_in_log() == ["0000:01:00.0", controller]


def test_no_command_counts_a_stored_run_with_a_timeout_as_ok(tmp_path):
    wrong = make_run(metrics={"iops": 212}, kernel_warnings=[TIMEOUT])
    of_another_disk = make_run(
        repetition=2, metrics={"iops": 4846}, kernel_warnings=[TIMEOUT], proof={"device_names": ["nvme1"]}
    )
    store(tmp_path, [wrong, of_another_disk])
    results = ["--results", tmp_path]
    rows = csv.DictReader(io.StringIO(cli("export", *results).out))
    assert [(row["status"], row["iops"]) for row in rows] == [("withdrawn", ""), ("ok", "4846")]
    assert "1 ok, 0 not measurable, 0 failed, 1 withdrawn" in cli("status", *results).out
    assert json.loads(cli("show", wrong.id, "--json", *results).out)["status"] == "withdrawn"
    assert Campaign(tmp_path).finished() == {(wrong.point, 2)}


def test_a_run_beside_the_sampler_that_spun_on_broadcom_is_withdrawn(tmp_path):
    sampled = {"sampled_s": 5, "cpu_percent": 50}
    runs = [
        make_run(metrics=sampled, proof={"nic_driver": "bnxt_en"}),
        make_run(metrics=sampled, proof={"nic_driver": "bnxt_en", "device_names": ["ens1"]}),
        make_run(metrics={"result": 1}, proof={"nic_driver": "bnxt_en"}),
        make_run(metrics=sampled, proof={"nic_driver": "ice"}),
    ]
    assert list(store(tmp_path, runs).table.status) == ["withdrawn", "ok", "ok", "ok"]


def test_a_real_reset_is_withdrawn():
    (run,) = (run for run in Campaign(FROZEN).summaries() if run.status == "withdrawn")
    assert (run.experiment, run.metrics) == ("disk/reads", {})
    assert "QID 1 timeout" in run.reason


def test_what_was_measured_since_is_no_longer_said_to_be_not_measurable(tmp_path):
    refused = {"status": "not_measurable", "reason": "no perf", "kernel_id": "", "point": "unbuilt"}
    runs = [make_run(**refused), make_run(repetition=2, **refused), make_run(metrics={"iops": 1})]
    results = store(tmp_path, runs)
    assert list(results.latest_attempts().id) == [run.id for run in runs[1:]]
    assert list(summaries.coverage(results)["not measurable"]) == [1]
    assert "1 ok, 1 not measurable" in cli("status", "--results", tmp_path).out
