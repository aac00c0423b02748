"""The papers' figures and tables, one by one. test_installed.py draws them all into a report."""

import subprocess

import pytest
from helpers import FIGURES, FROZEN, ROOT, make_run, store

from iommulab.measure import passes
from iommulab.model.reading import Reading
from iommulab_analysis.catalogue import ledger
from iommulab_analysis.figures import listed
from iommulab_analysis.results import Results


@pytest.fixture(scope="module")
def nothing(tmp_path_factory):
    return store(tmp_path_factory.mktemp("nothing"), [make_run()])


@pytest.mark.parametrize("name", sorted(set(FIGURES) - {"atc15-table2", "fast15-table3"}))
def test_without_data_a_figure_says_what_would_measure_it_and_what_was_published(nothing, name):
    exhibit = listed.draw(name, nothing)
    said = " ".join(" ".join(text.get_text() for text in exhibit.figure.texts).split())
    assert exhibit.id == name
    assert f"iommulab run {name} " in f"{said} "
    assert exhibit.data.runs.count() == 0
    assert ledger.of_figure(name)[0].published_text in said or name == "atc11-table2"


def test_every_claim_has_its_figure():
    assert len(FIGURES) == 53
    assert {claim.figure for claim in ledger.claims()} == set(FIGURES) - {"atc15-table2"}


def stream(setting, variant, throughput, **fields):
    variables = {"VARIANT": variant, "SETTING": setting} | fields.pop("variables", {})
    defaults = {"experiment": "atc11/stream", "kernel_id": setting, "metrics": {"throughput_bps": throughput}}
    return make_run(variables=variables, **defaults | fields)


def test_settings_are_compared_across_their_kernels_and_normalised_both_ways(tmp_path):
    runs = [stream("native", "off", 100), stream("native", "shared", 50)]
    runs += [stream("sidecore", "shared", 20, variables={"SIDECORE_CPU": "near"})]
    drawn = listed.draw("atc11-fig3", store(tmp_path, runs)).data
    assert drawn[drawn.series == "sidecore"][["panel", "x", "value"]].round(12).to_numpy().tolist() == [
        ["a", "shared", 0.2],
        ["b", "shared", 0.4],
    ]


def test_a_table_s_latex_holds_a_testbed_s_name_as_text(tmp_path):
    name = {"testbed": r"a_b\input{x}%"}
    runs = [stream("native", "off", 100, **name), stream("native", "magazine-strict", 43, **name)]
    latex = listed.draw("atc11-table1", store(tmp_path, runs)).latex()
    assert "native & 43 & -- & -- & -- \\\\" in latex
    assert r"a\_b\textbackslash{}input\{x\}\% (emulated)" in latex


def test_a_sweep_that_was_cut_says_so(tmp_path):
    def run(cores, **fields):
        return make_run(
            experiment="atc15/parallel-rr", variables={"VARIANT": "off", "CORES": cores}, **fields
        )

    runs = [
        run(2, metrics={"transactions_per_s": 1}),
        run(16, status="not_measurable", reason="it has 2 cores"),
        run(2, status="not_measurable", reason="it has no NIC", testbed_id="another", point="elsewhere"),
    ]
    assert "Points left out: it has 2 cores." in listed.draw("atc15-fig1", store(tmp_path, runs)).caption


def test_iterations_are_drawn_one_by_one_and_stored_as_their_mean_or_peak(tmp_path):
    combined = passes.combine_iterations(
        [Reading({"throughput_bps": rate, "freelist_peak_ranges": rate}) for rate in (10, 60, 20)]
    )
    assert combined.metrics == {"throughput_bps": 30, "freelist_peak_ranges": 60}
    points = [{"VARIANT": "rbtree-strict"}, {"VARIANT": "eiovar-strict", "EIOVAR_K": "unbounded"}]
    runs = [make_run(experiment="fast15/iterations", variables=p, metrics=combined.metrics) for p in points]
    drawn = listed.draw("fast15-fig4", store(tmp_path, runs, {"timed": {"series": combined.series}})).data
    assert drawn[drawn.series == "rbtree-strict"].value.tolist() == [10, 60, 20]


def test_our_patches_lines_are_those_that_git_counts(nothing):
    (patch,) = ROOT.glob("kernels/patches/*-IOVA-kmalloc.patch")
    files = [
        line.split()
        for line in subprocess.check_output(["git", "apply", "--numstat", patch], cwd="/").splitlines()
    ]
    row = listed.draw("atc15-table2", nothing).cells.set_index("Design").loc["IOVA-kmalloc"]
    counted = [sum(int(file[0]) for file in files), sum(int(file[1]) for file in files), len(files)]
    assert [int(row[f"Ours: {name}"]) for name in ("added", "deleted", "files")] == counted


def test_a_figure_draws_only_the_points_that_its_row_names(tmp_path):
    runs = [
        make_run(
            experiment="peerj23/mtu",
            variables={"VARIANT": "lazy", "MTU": 1500, "RATE": rate},
            metrics={"throughput_bps": rate},
        )
        for rate in (50, 100)
    ]
    assert listed.draw("peerj23-fig5", store(tmp_path, runs)).data.value.tolist() == [100]


def by_cores(folder, rates):
    runs = [
        make_run(
            experiment="atc15/parallel-rr",
            variables={"VARIANT": variant, "CORES": cores},
            metrics={"transactions_per_s": rate},
        )
        for variant, by_cores in rates.items()
        for cores, rate in enumerate(by_cores, 1)
    ]
    return listed.draw("atc15-fig1", store(folder, runs))


def test_series_that_have_only_one_place_become_bars(tmp_path):
    (axes,) = by_cores(tmp_path, {"rbtree-deferred": [40], "off": [50]}).figure.axes
    assert [bar.get_height() for bar in axes.patches] == [50, 40]
    assert [name.get_text() for name in axes.get_xticklabels()] == ["off", "rbtree-deferred"]
    assert axes.get_xlabel() == "Cores: 1"


def test_bars_of_two_testbeds_name_each_variant_once_and_differ_by_their_hatch(tmp_path):
    points = [("b", "off"), ("a", "strict"), ("b", "strict"), ("a", "lazy"), ("b", "lazy")]
    runs = [
        make_run(
            experiment="mainline/modes",
            testbed=testbed,
            testbed_id=testbed,
            script=testbed,
            variables={"VARIANT": variant},
            metrics={"iotlb_invalidations_per_mib": count},
        )
        for count, (testbed, variant) in enumerate(points)
    ]
    axes = listed.draw("mainline-modes", store(tmp_path, runs)).figure.axes[0]
    names = [(name.get_text(), name.get_position()[0]) for name in axes.get_xticklabels()]
    assert names == [("off", 0), ("strict", 1.5), ("lazy", 3.5)]
    testbeds = {key.get_hatch(): name for key, name in zip(*axes.get_legend_handles_labels(), strict=True)}
    bars = [(bar.get_height(), testbeds[bar.get_hatch()]) for bar in axes.patches[: len(points)]]
    assert bars == list(enumerate("babab"))


@pytest.mark.parametrize(
    ("mtus", "places"),
    [([1500, 9000], [1500, 9000]), ([1500], [1]), ([4000], [])],
    ids=["on lines", "on its variant's bar", "not on another point's bar"],
)
def test_a_star_stands_at_the_point_for_which_the_paper_states_a_value(tmp_path, mtus, places):
    runs = [
        make_run(
            experiment="peerj23/tso",
            variables={"VARIANT": variant, "TSO": "on", "MTU": mtu},
            metrics={"iotlb_misses_per_mib": 500},
        )
        for variant in ("strict", "lazy")
        for mtu in mtus
    ]
    chart = listed.draw("peerj23-fig7", store(tmp_path, runs))
    lines = [line for axes in chart.figure.axes for line in axes.lines]
    assert [line.get_xdata()[0] for line in lines if line.get_marker() == "*"] == places
    assert ("A star marks" in chart.caption) == bool(places)


@pytest.mark.parametrize(
    ("rates", "words"),
    [
        ({"off": [10, 90, 20]}, "least 10 (off, CORES=1), and most 90 (off, CORES=2)."),
        ({"off": [50, 5, 60]}, "least 5 (off, CORES=2), and most 60 (off, CORES=3)."),
        ({"off": [7], "rbtree-deferred": [7]}, "is 7 throughout."),
    ],
)
def test_a_figure_s_sentence_hides_no_peak(tmp_path, rates, words):
    assert words in by_cores(tmp_path, rates).finding


@pytest.mark.slow
def test_a_part_of_a_stack_has_one_colour_in_every_figure():
    results, colours = Results(FROZEN), set()
    for figure in ("atc11-fig2", "atc15-fig2", "fast15-fig5", "fast15-fig6", "mainline-profile"):
        for axes in listed.draw(figure, results).figure.axes:
            handles, names = axes.get_legend_handles_labels()
            colours |= {(name, bars[0].get_facecolor()) for name, bars in zip(names, handles, strict=True)}
    by_name = dict(colours)
    assert len(by_name) == len(colours) > 10
    assert [name for name, colour in colours if colour == by_name["page tables"]] == ["page tables"]


def test_a_server_s_figure_has_no_empty_panel_for_the_emulator_s_replay(tmp_path):
    runs = [
        make_run(
            experiment="peerj23/drops",
            emulated=False,
            variables={"VARIANT": "lazy", "DROP_PERCENT": percent},
            metrics={"iotlb_misses_per_mib": 400 + percent, "tcp_retransmit_percent": percent},
        )
        for percent in (0, 1)
    ]
    assert [axes.axison for axes in listed.draw("peerj23-fig11", store(tmp_path, runs)).figure.axes] == [
        True,
        True,
    ]
