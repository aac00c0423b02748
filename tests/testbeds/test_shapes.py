"""The QEMU pair takes the shape of each point, and runs on each of the controller's cores."""

import json

import pytest
from helpers import cli, qemu_inventory, write

from iommulab.instruments.variables.points import complete
from iommulab.support.errors import InputError
from iommulab.testbeds import catalogue as testbeds

SERVERS = (
    "[dut]\na iommulab_nic=0000:01:00.0 iommulab_reboot=true\n[generator]\nb iommulab_nic=0000:01:00.0\n"
)


@pytest.fixture(scope="module")
def pair():
    return testbeds.listed_in(None)[0]


def plan(folder, variables, *arguments, names=("one",)):
    script = f"%variables\n{variables}\n%script@dut\necho RESULT 1\n"
    files = [write(folder / f"{name}.npf", script) for name in names]
    return json.loads(cli("plan", *files, "--repetitions=1", "--json", *arguments).out)


@pytest.mark.parametrize(
    ("given", "shape"),
    [
        ({}, {}),
        ({"PACE_GBPS": 25, "WALK_READ_NS": 197, "INVALIDATION_NS": "usual"}, {}),
        ({"CORES": 1}, {"queues": 1}),
        ({"CORES": 16, "PACKAGES": 2}, {"cpus": 18, "packages": 2, "queues": 16}),
        ({"CORES": 4, "QUEUES": 2, "PACE_GBPS": 200}, {"cpus": 5, "link_bps": 200 * 10**9}),
        ({"CORES": 2, "SETTING": "sidecore"}, {"cpus": 4}),
        ({"CORES": 4, "TEST_DEVICE": "disk", "DISK_LATENCY_NS": 1}, {"cpus": 5, "disk_latency_ns": 1}),
    ],
)
def test_a_shape_holds_what_a_point_needs_beyond_the_inventory(pair, given, shape):
    assert dict(pair.shape_of(complete({"VARIANT": "lazy"} | given, "test"))) == shape


def test_only_points_of_one_shape_share_a_boot(tmp_path):
    boots = plan(tmp_path, "VARIANT={strict,lazy}\nCORES={1,4}")["boots"]
    assert [boot["switched"] for boot in boots] == [False, True, False, True]


def test_guests_of_another_size_get_another_host(tmp_path):
    assert plan(tmp_path, "VARIANT={off,strict}\nSETTING=samecore\nCORES={1,2}")["reboots"] == 2


def test_a_point_may_not_have_more_cores_than_the_nic_has_queues(tmp_path):
    (refused,) = plan(tmp_path, "VARIANT=lazy\nCORES={16,17}")["not_measurable"]
    assert refused["reason"] == "the pair gives a point at most 16 cores"


def test_a_server_cannot_change_a_constant(tmp_path):
    found = plan(tmp_path, "VARIANT=lazy\nWALK_READ_NS={usual,0}", "-i", write(tmp_path / "lab.ini", SERVERS))
    assert [(row["point"], row["reason"]) for row in found["not_measurable"]] == [
        ("VARIANT=lazy WALK_READ_NS=0", "only the QEMU pair can change WALK_READ_NS")
    ]


def test_there_is_a_pair_for_each_core_but_no_more_than_experiments(tmp_path, monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0, 1, 2})
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"available": 64 * 2**30}))
    sizes = [len(plan(tmp_path, "VARIANT=lazy", names=names)["pairs"]) for names in ("a", "ab", "abcde")]
    assert sizes == [1, 2, 3]
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"available": 2**30}))
    assert len(plan(tmp_path, "VARIANT=lazy", names="abcde")["pairs"]) == 1


def test_plan_says_what_more_cores_would_take(tmp_path):
    names = [f"e{number}" for number in range(16)]
    found = plan(tmp_path, "VARIANT=lazy\nDURATION=1000", "-i", qemu_inventory(tmp_path), names=names)
    assert found["seconds_by_cores"] == pytest.approx(
        {"8": found["seconds"] / 8, "16": found["seconds"] / 16}, rel=0.1
    )


def test_a_duration_can_be_shared_among_the_cores():
    points = ({"DURATION": "0.1/core"} | cores for cores in ({}, {"CORES": 4}, {"CORES": 16}))
    assert [complete(point, "test")["DURATION"] for point in points] == [0.1, 0.025, 0.0063]
    with pytest.raises(InputError, match="DURATION is 'long'"):
        complete({"DURATION": "long/core"}, "test")
