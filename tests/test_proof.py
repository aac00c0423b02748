import itertools
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from iommulab.boot import proof
from iommulab.controls import offloads
from iommulab.measure import judge
from iommulab.model import variants
from iommulab.model.execution import Execution, Output
from iommulab.model.kernel_identity import Kernel
from iommulab.model.reading import IotlbCounts, Reading
from iommulab.samplers import iotlb
from iommulab.support.errors import LabError, MismatchError
from iommulab.testbeds.qemu import trace

KERNEL = Kernel("id", "6.12.1", "#1 SMP")
STRICT = "quiet intel_iommu=on iommu.passthrough=0 iommu.strict=1"

# Synthetic, in the format of QEMU's trace-events. Device 0x8 is in domain 4, and 0x10 in domain 5.
TRACE = b"""\
vtd_inv_desc_iotlb_pages iotlb invalidate domain 0x4 addr 0xffe00000 mask 0x0
vtd_iotlb_page_update IOTLB page update sid 0x8 iova 0xffe01000 slpte 0x2a1003 domain 0x4
123@1700000000.000001:vtd_iotlb_page_hit IOTLB page hit sid 0x8 iova 0xffe01010 slpte 0x2a1003 domain 0x4
vtd_iotlb_page_hit IOTLB page hit sid 0x8 iova 0xffe01020 slpte 0x2a1003 domain 0x4
vtd_iotlb_page_update IOTLB page update sid 0x10 iova 0xffe01000 slpte 0x3b1003 domain 0x5
vtd_inv_desc_iotlb_pages iotlb invalidate domain 0x5 addr 0xffe01000 mask 0x0
vtd_inv_desc_iotlb_domain iotlb invalidate whole domain 0x4
vtd_inv_desc_iotlb_global iotlb invalidate global
"""


@pytest.mark.parametrize(
    ("found", "group_type", "message"),
    [
        ({"release": "6.1.0"}, "DMA", "kernel: asked for 6.12.1 #1 SMP, found 6.1.0"),
        ({"build": "#2 SMP"}, "DMA", "found 6.12.1 #2 SMP"),
        (
            {"command_line": f"{STRICT} iommu.strict=0"},
            "DMA",
            "asked for iommu.strict=1, found iommu.strict=0",
        ),
        ({"command_line": "quiet"}, "DMA", "asked for intel_iommu=on, found nothing"),
        ({}, "none", r"asked for strict \(group type DMA\), found off"),
    ],
)
def test_a_wrong_boot_says_what_was_asked_and_found(found, group_type, message):
    right = {"release": "6.12.1", "build": "#1 SMP", "command_line": STRICT}
    strict = variants.catalogue()["strict"]
    proof.verify(SimpleNamespace(**right), "DMA", {}, strict, KERNEL)
    with pytest.raises(MismatchError, match=message):
        proof.verify(SimpleNamespace(**right | found), group_type, {}, strict, KERNEL)


def test_merged_frames_belie_lro_off():
    merged = Reading(series={"host": {"rx_bytes": [500, 210_500], "rx_packets": [5, 15]}})
    offloads.check_frame_sizes(merged, {"LRO": "on"}, 1500)
    with pytest.raises(MismatchError, match="21000 bytes"):
        offloads.check_frame_sizes(merged, {"LRO": "off"}, 1500)


@given(st.lists(st.integers(0, len(TRACE)), max_size=6))
def test_the_trace_counts_one_device_however_it_is_split(cuts):
    counter = trace.TraceCounter(trace.source_id("0000:00:01.0"))
    edges = [0, *sorted(cuts), len(TRACE)]
    for start, end in itertools.pairwise(edges):
        counter.feed(TRACE[start:end])
    assert counter.totals() == {
        "misses": 1,
        "hits": 2,
        "invalidations": 3,
        "huge_translations": 0,
        "replay_misses": 1,
    }


def test_counts_per_mib_are_empty_without_a_payload():
    counts = IotlbCounts("test", {"misses": 500})
    assert (
        iotlb.iotlb_metrics(counts, Reading({"payload_bytes": 2**21})).metrics["iotlb_misses_per_mib"] == 250
    )
    reading = iotlb.iotlb_metrics(counts, Reading())
    assert (reading.metrics, list(reading.unmeasured)) == ({"iotlb_misses": 500}, ["iotlb_misses_per_mib"])


def test_a_number_cut_off_by_the_end_of_its_script_is_no_result():
    ended_by_us = Output("dut", "script", "", stdout="RESULT-A 12\nRESULT-B 34", exit_status=None)
    assert judge.read(Execution([ended_by_us]), [0], False).metrics == {"a": 12}


def test_a_sampler_that_ends_early_fails_the_run():
    outputs = [
        Output("dut", "script", "", "RESULT 1\n", exit_status=0),
        Output("dut", "host-sampler", "", exit_status=0),
    ]
    with pytest.raises(LabError, match="sampler ended"):
        judge.read(Execution(outputs), [0], False)


def test_only_samples_of_the_measured_interval_count():
    # Idle for a second, busy for two, idle again.
    ticks = [(0, 0), (0, 100), (100, 100), (200, 100), (200, 200)]
    printed = "".join(
        f"sample {n}\ncpu0 {busy} 0 0 {idle} 0 0 0 0\nend\n" for n, (busy, idle) in enumerate(ticks)
    )
    sampler = Output("dut", "host-sampler", "", printed, line_times=[n for n in range(5) for _ in range(3)])
    outputs = [Output("dut", "script", "", "RESULT 1\n", exit_status=0), sampler]
    reading = judge.read(Execution(outputs, {"measure_start": 0.9, "measure_stop": 3.1}), [0], False)
    assert reading.metrics["cpu_percent"] == 100
    assert len(reading.series["host"]["time_s"]) == 5
