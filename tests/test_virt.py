"""What is decided about a setting without a guest. tests/virt runs them."""

import json
from types import SimpleNamespace

import pytest
from helpers import cli
from hypothesis import given
from hypothesis import strategies as st

from iommulab.hardware import cpus
from iommulab.model.reading import Reading
from iommulab.parsers.samples import Sample
from iommulab.samplers import hypervisor
from iommulab.support.errors import NotMeasurableError
from iommulab.variables import points
from iommulab.virt import hosted, limits
from iommulab.virt.base import boot_config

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
    assert reason in limits.obstacle(point(**given), cpus.plain(2))


def test_plan_says_what_the_qemu_pair_cannot_measure():
    planned = json.loads(cli("plan", "atc11", "ols07", "--json").out)
    assert {(p["experiment"], p["reason"]) for p in planned["not_measurable"]} == {
        ("atc11/sidecore", "the DUT has no second CPU package for the sidecore"),
        ("atc11/vcpus", "the DUT has 2 cores, and this needs 2 for the guest and 1 for the sidecore"),
    }


def read(own, rates, **constant):
    """A sample a second for four seconds, of which the middle two are measured."""
    taken = [Sample(t, t, {name: t * rate for name, rate in rates.items()} | constant) for t in range(5)]
    execution = SimpleNamespace(began=0, events={"measure_start": 1, "measure_stop": 3})
    hypervisor.add(reading := Reading(own), taken, execution)
    return reading.metrics


def test_the_nic_s_events_count_over_the_whole_pass_and_exits_over_the_measured_interval():
    rates = {"host_maps": 100, "vm_exits": 50, "sidecore_busy_ns": 2e8, "sidecore_asleep_ns": 1e8}
    found = read({"payload_bytes": 4 << 20, "throughput_bps": 16 << 20}, rates)
    assert (found["host_maps_per_mib"], found["vm_exits_per_mib"]) == (100, 25)
    assert [found[f"sidecore_{state}_percent"] for state in ("useful", "idle", "asleep")] == [20, 80, 10]


def test_cpu_under_xen_is_that_of_all_domains():
    found = read({"cpu_percent": 10}, {"idle_ns": 5e8}, cpus=2)
    assert (found["cpu_percent"], found["domain_cpu_percent"]) == (75, 10)
