"""Stacks, from perf's report to shares, a flame graph and the functions that changed."""

import json

import pytest
from helpers import cli, make_run
from hypothesis import given
from hypothesis import strategies as st

from iommulab.parsers import perf_stacks
from iommulab_analysis.catalogue import stacks
from iommulab_analysis.figures import profile
from iommulab_analysis.results import Results
from iommulab_analysis.store.campaigns import CampaignWriter

# Synthetic, in the form of perf 6.1's report.
REPORT = """\
       700  swapper/3
500 cpu_startup_entry;do_idle;default_idle;pv_native_safe_halt
200 default_idle;asm_common_interrupt;handle_softirqs;mlx5e_napi_poll;dma_unmap_page_attrs;qi_submit_sync

       300  Web; Content
200 tcp_recvmsg;skb_copy_datagram_iter;rep_movs_alternative

"""


def test_a_report_is_folded_and_idle_time_is_no_part_of_the_shares():
    folded = perf_stacks.parse(REPORT)
    assert (folded["Web: Content;[user]"], sum(folded.values()), len(folded)) == (100, 1000, 4)
    found = {name: share for name, share in stacks.shares(folded).items() if share}
    assert found == {
        "profile_invalidation_percent": 40,
        "profile_stack_percent": 40,
        "profile_other_percent": 20,
    }


@given(st.integers(0, len(REPORT)), st.text(max_size=20))
def test_a_damaged_report_gives_no_negative_weight(place, junk):
    assert all(
        weight > 0 for weight in perf_stacks.parse(REPORT[:place] + junk + REPORT[place + 9 :]).values()
    )


@pytest.mark.parametrize(
    ("stack", "part"),
    [
        ("iommu_dma_map_page;iommu_dma_alloc_iova;alloc_iova_fast;_raw_spin_lock", "allocator"),
        ("__iommu_dma_unmap;__iommu_unmap;amd_iommu_unmap_pages", "page_tables"),
        ("__iommu_dma_unmap;amd_iommu_iotlb_sync;iommu_completion_wait.part.0;delay_tsc", "invalidation"),
        ("net_rx_action;ice_napi_poll;memcpy", "driver"),
        ("ice_napi_poll;napi_gro_receive", "stack"),
        ("tcp_recvmsg;asm_sysvec_apic_timer_interrupt;update_load_avg", "other"),
    ],
)
def test_a_stack_belongs_to_its_innermost_known_function(stack, part):
    assert stacks.part_of(f"iperf;{stack}") == part


@pytest.fixture
def profiled(tmp_path):
    same = {
        "iperf;tcp_recvmsg": 60,
        "iperf;tcp_recvmsg;handle_softirqs;igb_poll": 40,
        "swapper;intel_idle": 900,
    }
    more = {"iperf;igb_poll;dawdle.isra.0;_raw_spin_unlock_irqrestore": 10}
    with CampaignWriter(tmp_path / "runs") as writer:
        for variant, folded, cost in (("lazy", same, 1000), ("strict", same | more, 1100)):
            raw = {
                "profiled": {"series": {"profile": {"stack": list(folded), "weight": list(folded.values())}}}
            }
            for number in (1, 2, 3):
                run = make_run(
                    variables={"VARIANT": variant, "PROFILE": "on", "COUNT_INSTRUCTIONS": "on"},
                    metrics=stacks.shares(folded) | {"instructions_per_mib": cost + number - 2},
                    repetition=number,
                )
                writer.add_run(run, raw)
    return tmp_path / "runs"


def test_compare_names_the_function_that_grew(profiled, tmp_path):
    found = cli("compare", "lazy", "strict", "--results", profiled, "--out", tmp_path / "out", "--json")
    first, *others = json.loads(found.out)["functions"]
    assert (first["function"], first["percent"]) == ("dawdle", pytest.approx(10))
    assert [share["percent"] for share in others] == pytest.approx([0, 0])


def test_the_figures_draw_the_stored_stacks(profiled):
    results = Results(profiled)
    parts = profile.shares(results).data.query("panel == 'b' and x == 'strict'").set_index("series").value
    assert (parts["driver"], parts["network stack"], parts.sum()) == pytest.approx((500, 600, 1100))
    flames = profile.Flames(results, variant="lazy")
    assert sorted(flames.data.value) == pytest.approx([40, 60])
    assert {text.get_text() for text in flames.figure.axes[0].texts} == {
        "iperf",
        "tcp_recvmsg",
        "[softirq]",
        "igb_poll",
    }


def test_one_figure_finds_the_raw_output_in_a_folder_given_by_its_relative_path(profiled, monkeypatch):
    monkeypatch.chdir(profiled.parent)
    assert cli("report", "mainline-flames", "--results", profiled.name).code == 0
    assert "dawdle" in (profiled.parent / "report/figures/mainline-flames.csv").read_text()
