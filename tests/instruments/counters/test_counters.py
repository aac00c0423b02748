"""Sampling, against shell loops on this machine that print synthetic counts in the tools' forms."""

import itertools
import math
import re
import shlex
import subprocess
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from iommulab.instruments.samplers import iotlb
from iommulab.instruments.samplers.iommu import perf, probing
from iommulab.instruments.samplers.iommu.pcm import PcmCounter
from iommulab.instruments.samplers.iommu.sampling import Sample, Sampling
from iommulab.model.execution import Execution
from iommulab.model.reading import Reading
from iommulab.support.errors import ToolError

MIB = 2**20
HEADING = "Socket,Root Port,Name,Part,IB write,IB read,IOTLB Lookup,IOTLB Miss"


class Here:
    def start(self, script, root):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(["bash", "-c", script], bufsize=0, **pipes)


def sampled(counter, lines):
    loop = f"for n in $(seq 1000); do sleep 0.05; printf '%s\\n' {' '.join(lines)}; done"
    counter.command = shlex.join(["bash", "-c", loop])
    with Sampling(Here(), counter) as sampling:
        time.sleep(0.2)
    return sampling


def by_perf(unit, counts, running="100.00"):
    counter = next(perf.candidates("perf", unit, ["dmar1", "amd_iommu_2"]))
    pmu = counter.source.split()[1]
    rows = [
        f'"$n.000000000;{count};;{pmu}/{event}/;1000000000;{running};;"' for event, count in counts.items()
    ]
    return sampled(counter, rows)


def by_pcm(nic_bytes_per_s, other_bytes_per_s):
    rows = [
        f"{HEADING},IOMMU Mem Access",
        f"Socket0,16:02.0,IIO Stack 1,Part0,{other_bytes_per_s},0,7,7,7",
        f"Socket1,4A:02.0,IIO Stack 1,Part0,{nic_bytes_per_s},0,900000,300000,450000",
    ]
    return sampled(PcmCounter("pcm-iio", ["0000:4a:02.0", "0000:4b:00.0"], True), map(shlex.quote, rows))


def read(sampling, payload=MIB, load=(0, math.inf)):
    execution = Execution(events={"measure_start": load[0], "measure_stop": load[1]}, began=0)
    return iotlb.of_hardware(sampling, Reading({"payload_bytes": payload}), execution, translates=True)


def test_amd_and_intel_give_the_same_names():
    tlb = {"pte_mis": 20, "pde_mis": 10, "pte_hit": 50, "pde_hit": 10}
    others = {"cmd_processed_inv": 3, "page_tbl_read_tot": 45}
    amd = read(by_perf("ivhd2", {f"mem_iommu_tlb_{k}": v for k, v in tlb.items()} | others))
    intel = read(by_perf("dmar1", {"iotlb_lookup": 90, "iotlb_hit": 60}))
    for found in (amd, intel):
        samples = len(found.series["iotlb"]["time_s"]) - 1
        assert (found.metrics["iotlb_misses_per_mib"], found.metrics["iotlb_hits"]) == (
            30 * samples,
            60 * samples,
        )
    assert amd.metrics["iotlb_invalidations"] == amd.metrics["iotlb_misses"] / 10
    assert amd.metrics["iotlb_walk_reads"] == amd.metrics["iotlb_misses"] * 1.5
    assert sorted(intel.unmeasured) == ["iotlb_invalidations_per_mib", "iotlb_walk_reads_per_mib"]


@pytest.mark.parametrize(
    ("lookups", "hits", "running", "cause"),
    [
        (90, 60, "49.00", "multiplexed"),
        (90, "<not counted>", "100.00", "not counted"),
        (60, 90, "100.00", "fewer than no misses"),
        (0, 0, "100.00", "no translation"),
        (10**9, 0, "100.00", "more than one for each byte"),
        (8 * 10**14, 0, "100.00", "cannot have counted"),
    ],
)
def test_counts_that_cannot_be_right_are_empty_with_a_reason(lookups, hits, running, cause):
    found = read(by_perf("dmar1", {"iotlb_lookup": lookups, "iotlb_hit": hits}, running))
    assert found.metrics == {}
    assert cause in found.unmeasured["iotlb_misses_per_mib"]


def test_pcm_iio_s_rates_become_counts_of_the_nic_s_stack():
    sampling = by_pcm(1000 * MIB, 5000 * MIB)
    times = [when for when, _ in sampling.counts().samples]
    found = read(sampling, 1000 * MIB * (times[-1] - times[0]), (times[0], times[-1]))
    assert found.metrics["iotlb_misses_per_mib"] == pytest.approx(300, rel=1e-3)
    assert found.metrics["iotlb_hits_per_mib"] == pytest.approx(600, rel=1e-3)
    assert found.metrics["iotlb_walk_reads_per_mib"] == pytest.approx(450, rel=1e-3)


def test_a_stack_that_did_not_carry_the_traffic_is_refused():
    found = read(by_pcm(1000, 1000 * MIB), payload=300 * MIB)
    assert found.metrics == {}
    assert "the busiest was IIO Stack 1 of socket 0" in found.unmeasured["iotlb_misses_per_mib"]


def test_probing_passes_over_a_tool_that_fails_and_an_event_set_that_is_multiplexed(tmp_path):
    perf = tmp_path / "perf"
    perf.write_text("""#!/bin/bash
        events=$(printf '%s\\n' "$@" | grep amd_iommu)
        [ $(wc -l <<<"$events") -gt 4 ] && share=80.00 || share=100.00
        for n in $(seq 1000); do sleep 0.05; printf "$n.000000000;5;;%s;1000;$share;;\\n" $events; done""")
    perf.chmod(0o755)
    dut = Here()
    found = {"path": "", "unit": "ivhd0", "pmus": "amd_iommu_0", "intel": "yes", "hypervisor": ""}
    dut.query = lambda *_, root: found | {"pcm": "false", "pcm_help": "", "perf": str(perf)}
    dut.run = lambda *_, root: ""
    counter = probing.choose(dut, "", "auto")
    assert (counter.source, counter.command.count("-e ")) == ("perf amd_iommu_0", 3)
    assert probing.choose(dut, "", "pcm-iio").startswith("pcm-iio: it ended")


def amd_misses(printed):
    counter = next(perf.candidates("perf", "ivhd0", ["amd_iommu_0"]))
    events = re.findall(r"amd_iommu_0/\w+/", counter.command)
    texts = (
        "".join(f"{n}.000000000;{count * ('pte_mis' in e)};;{e};1000000000;100.00;;\n" for e in events)
        for n, count in enumerate(printed, 1)
    )
    samples = [Sample(lines, n, n + 1) for n, lines in enumerate(texts)]
    return [interval["misses"] for interval in counter.counts(samples)]


@given(st.lists(st.integers(0, 10**7), min_size=1, max_size=9))
def test_amd_s_misses_are_the_same_from_running_totals_and_from_a_mended_kernel(busy):
    counts = [0, *busy, 0]
    assert amd_misses(itertools.accumulate(counts)) == amd_misses(counts) == counts


def test_running_totals_that_someone_cleared_are_refused():
    with pytest.raises(ToolError, match="cleared on the way"):
        amd_misses([*range(0, 2000, 100), *range(0, 2000, 100)])


def pcm_misses(rows, path):
    sample = Sample("\n".join([HEADING, *rows, ""]), 0, 1)
    return PcmCounter("pcm-iio", path, True).counts([sample], payload_bytes=MIB)[0]["misses"]


@pytest.mark.parametrize(
    ("ports", "path"),
    [(("16:02.0", "4A:02.0"), ["0001:4a:02.0", "0001:4b:00.0"]), ((" " * 8, " " * 8), ["0000:4a:02.0"])],
)
def test_the_stack_is_found_in_another_pci_domain_and_where_root_ports_are_blank(ports, path):
    rows = [
        f"Socket0,{ports[0]},IIO Stack 1,Part0,9,0,7,7",
        f"Socket1,{ports[1]},IIO Stack 1,Part0,{MIB},0,9,5",
    ]
    assert pcm_misses(rows, path) == 5


def test_of_two_unnamed_stacks_with_the_traffic_neither_is_guessed():
    with pytest.raises(ToolError, match="each moved enough bytes"):
        pcm_misses([f"Socket{n},        ,IIO Stack 1,Part0,{MIB},0,9,5" for n in (0, 1)], ["0000:4a:02.0"])


def test_an_smmu_s_misses_are_those_of_its_own_tlbs():
    units = ["smmu3.0x0000000040000000", "smmu3.0x0000000042000000"]
    walker, *tlbs = (f"smmuv3_pmcg_{page}" for page in ("40002", "40042", "40062"))
    pmus, walkers = [walker, *tlbs, "smmuv3_pmcg_42002", "armv8_pmuv3_0"], [walker, "smmuv3_pmcg_42002"]
    counter = next(perf.smmu_candidates("perf", units[0], units, pmus, walkers))
    counts = {f"{pmu}/tlb_miss/": 10 for pmu in tlbs} | {f"{pmu}/transaction/": 50 for pmu in tlbs}
    counts[f"{walker}/trans_table_walk_access/"] = 25
    assert re.findall(r"-e (\S+)", counter.command) == list(counts)
    rows = [f'"$n.000000000;{count};;{event};1000000000;100.00;;"' for event, count in counts.items()]
    found = read(sampled(counter, rows)).metrics
    assert found["iotlb_hits"] / 80 == found["iotlb_misses"] / 20 == found["iotlb_walk_reads"] / 25 > 0
    # An SMMU with one PMU has all three there.
    assert next(perf.smmu_candidates("perf", units[1], units, pmus, walkers)).command.count("42002") == 3


def sliced_like_pcm(load, cycle, place):
    """A load of 300 misses for each MiB. PCM counts each event for 25 ms of a cycle, and extrapolates."""
    sampling = Sampling(None, PcmCounter("pcm-iio", ["0000:4a:02.0"], True))

    def rate(per_s, began):
        return round(per_s * max(0, min(load[1], began + 0.025) - max(load[0], began)) / 0.025)

    for number in range(round(load[1] / cycle) + 4):
        began = (number - 1) * cycle
        misses = rate(300_000, began + place * (cycle - 0.025))
        sampling.add_line(f"{HEADING}\n", began + cycle)
        row = f"Socket1,4A:02.0,IIO Stack 1,Part0,{rate(1000 * MIB, began)},0,{3 * misses},{misses}\n"
        sampling.add_line(row, began + cycle)
    sampling.is_whole = True
    return sampling


@given(start=st.floats(1.3, 3), cycle=st.floats(1.04, 1.24), place=st.floats(0, 1))
def test_pcm_s_slices_give_a_short_load_s_misses_within_3_percent(start, cycle, place):
    load = start, start + 5
    found = read(sliced_like_pcm(load, cycle, place), 5000 * MIB, load)
    assert found.metrics["iotlb_misses_per_mib"] == pytest.approx(300, rel=0.03)


def test_a_load_that_holds_no_whole_sample_of_pcm_has_no_count():
    found = read(sliced_like_pcm((1.5, 2.9), 1.1, 0.3), 1400 * MIB, (1.5, 2.9))
    assert found.metrics == {}
    assert "no whole sample" in found.unmeasured["iotlb_misses_per_mib"]
