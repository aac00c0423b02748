"""IOTLB counts as metrics."""

from iommulab.instruments.samplers import iotlb
from iommulab.model.reading import IotlbCounts, Reading


def test_counts_per_mib_are_empty_without_a_payload():
    counts = IotlbCounts("test", {"misses": 500})
    assert (
        iotlb.iotlb_metrics(counts, Reading({"payload_bytes": 2**21})).metrics["iotlb_misses_per_mib"] == 250
    )
    reading = iotlb.iotlb_metrics(counts, Reading())
    assert (reading.metrics, list(reading.unmeasured)) == ({"iotlb_misses": 500}, ["iotlb_misses_per_mib"])
