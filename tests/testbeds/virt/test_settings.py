"""What is decided about a setting without a guest. tests/hypervisors runs them."""

import json

import pytest
from helpers import cli
from hypothesis import given
from hypothesis import strategies as st

from iommulab.instruments.variables import points
from iommulab.model import cpus
from iommulab.support.errors import NotMeasurableError
from iommulab.testbeds import obstacles
from iommulab.testbeds.config import boot_config
from iommulab.testbeds.virt import hosted

# Two packages of two cores, with siblings numbered as Linux does on Intel.
SERVER = cpus.parse("# CPU,Core,Socket\n" + "".join(f"{n},{n % 4},{n % 2}\n" for n in range(8)))


def point(**given):
    return points.complete({"VARIANT": "strict", "SETTING": "sidecore"} | given, "test")


def place(near_nic=(), **given):
    return hosted.place(boot_config(point(**given)), SERVER, near_nic)


@given(st.integers(1, 3), st.sampled_from(["near", "far", *range(8)]), st.sets(st.integers(0, 7)))
def test_guest_and_poller_never_share_a_core(cores, where, near_nic):
    try:
        placed = place(near_nic, CORES=cores, SIDECORE_CPU=where)
    except NotMeasurableError:
        assert cores > 1
        return
    assert len({cpu % 4 for cpu in placed.guest + placed.poller}) == cores + 1
    assert not {cpu % 4 for cpu in placed.others} & {cpu % 4 for cpu in placed.guest}


def test_the_guest_is_near_the_nic_and_the_poller_where_it_was_asked():
    near, far = (place([1, 3, 5, 7], SIDECORE_CPU=where) for where in ("near", "far"))
    assert (near.guest, near.poller, far.guest, far.poller) == ([1], [3], [1], [2])


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({"SIDECORE_CPU": "far"}, "no second CPU package"),
        ({"SIDECORE_CPU": 9}, "no CPU 9"),
        ({"CORES": 2}, "2 for the guest and 1 for the sidecore"),
        ({"VARIANT": "lazy", "KERNEL": "stock"}, "defers nothing"),
        ({"SETTING": "xen-dom0", "VARIANT": "lazy"}, "Xen drives the IOMMU itself"),
        ({"SETTING": "xen-domu", "LRO": "on"}, "does not reach through"),
    ],
)
def test_what_a_setting_rules_out_has_its_reason(given, reason):
    assert reason in obstacles.of_setting(boot_config(point(**given)), point(**given), cpus.plain(2))


def test_plan_says_what_the_qemu_pair_cannot_measure():
    planned = json.loads(cli("plan", "atc11", "ols07", "--json").out)
    assert {(p["experiment"], p["reason"]) for p in planned["not_measurable"]} == {
        ("atc11/sidecore", "the DUT has no second CPU package for the sidecore"),
    }
