"""A hypervisor's samples as metrics."""

from iommulab.instruments.samplers import hypervisor
from iommulab.model.execution import Execution
from iommulab.model.reading import Reading
from iommulab.parsers.samples import Sample


def read(metrics, rates, **constant):
    """A sample a second for four seconds, of which the middle two are measured."""
    taken = [Sample(t, t, {name: t * rate for name, rate in rates.items()} | constant) for t in range(5)]
    execution = Execution(began=0, events={"measure_start": 1, "measure_stop": 3})
    hypervisor.add(reading := Reading(metrics), taken, execution)
    return reading.metrics


def test_the_nic_s_events_count_over_the_whole_pass_and_exits_over_the_measured_interval():
    rates = {"host_maps": 100, "vm_exits": 50, "sidecore_busy_ns": 2e8, "sidecore_asleep_ns": 1e8}
    found = read({"payload_bytes": 4 << 20, "throughput_bps": 16 << 20}, rates)
    assert (found["host_maps_per_mib"], found["vm_exits_per_mib"]) == (100, 25)
    assert [found[f"sidecore_{state}_percent"] for state in ("useful", "idle", "asleep")] == [20, 80, 10]


def test_cpu_under_xen_is_that_of_all_domains():
    found = read({"cpu_percent": 10}, {"idle_ns": 5e8}, cpus=2)
    assert (found["cpu_percent"], found["domain_cpu_percent"]) == (75, 10)
