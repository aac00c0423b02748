"""Campaigns that no testbed ran, for tests of the analysis."""

from helpers import make_run

from iommulab_analysis.results import Results
from iommulab_analysis.store.campaigns import CampaignWriter
from iommulab_analysis.store.records import Boot

XEON = {
    "cpu": "Intel(R) Xeon(R) Gold 6346 CPU @ 3.10GHz",
    "topology": " ".join(f"{cpu},{cpu},{cpu // 16}" for cpu in range(32)),
    "pci_id": "15b3:101b",
    "driver": {"driver": "mlx5_core"},
}
SIMULATED = {"emulated": True, "simulated": True}


def measured(folder, experiment, points, dut=XEON, link_gbps=200, boots=(1, 2, 3), **fields):
    """`points` pairs variables with metrics. Each has a run on each boot, up to 1% off those metrics."""
    with CampaignWriter(folder) as writer:
        for variables, metrics in points:
            for repetition, number in enumerate(boots, 1):
                hosts = {"dut": dut | {"boot_id": f"{variables} {number}"}}
                writer.add_boot(boot := Boot(asked={}, testbed={}, software={}, hosts=hosts))
                defaults = {
                    "metrics": {
                        name: value * (0.985 + 0.005 * repetition) for name, value in metrics.items()
                    },
                    "proof": {"iommu_mode": variables["VARIANT"], "link_bps": link_gbps * 1e9},
                    "emulated": False,
                }
                where = {
                    "experiment": experiment,
                    "script": experiment,
                    "repetition": repetition,
                    "boot": boot.id,
                }
                writer.add_run(make_run(variables=variables, **where, **defaults | fields))
    return Results(folder)
