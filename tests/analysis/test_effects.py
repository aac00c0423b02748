"""The papers' main effects beside their controls, on made-up runs."""

from dataclasses import replace

from helpers import make_run, store

from iommulab.planning import experiments
from iommulab_analysis.catalogue import figure_list
from iommulab_analysis.catalogue.effects import effects
from iommulab_analysis.figures import listed


def runs_of(experiment, *rates):
    return [
        make_run(experiment=experiment, variables=variables, metrics={"throughput_bps": rate}, simulated=True)
        for variables, rate in rates
    ]


def test_each_side_of_an_effect_is_one_point_of_its_experiment(npf):
    loaded = experiments.load(npf, experiments.find(["effects"]), "quick", {}, is_simulated=True)
    points = {experiment.name: experiment.points for experiment in loaded}
    for effect in effects():
        assert effect.figure in figure_list.entries()
        assert effect.sides != effect.controlled_sides
        for side in (*effect.sides, *effect.controlled_sides):
            fitting = [
                all(point.get(name) == side[name] for name in side) for point in points[effect.experiment]
            ]
            assert sum(fitting) == 1, effect.name


def test_a_control_s_runs_stay_out_of_the_effect_s_own_ratio(tmp_path):
    free = {"VARIANT": "lazy", "WALK_READ_NS": 0}
    runs = runs_of(
        "effects/misses", ({"VARIANT": "passthrough"}, 200), ({"VARIANT": "lazy"}, 50), (free, 180)
    )
    cells = listed.draw("effects-causes", store(tmp_path, runs)).cells
    assert cells.iloc[0].tolist() == ["The IOTLB wall: throughput", "Free misses", "0.25", "0.9"]


def test_a_figure_says_under_which_constant_its_ordering_fails(tmp_path, monkeypatch):
    runs = runs_of("peerj23/rate", ({"VARIANT": "lazy", "RATE": 100, "MTU": 1500}, 50))
    shaky = replace(effects()[0], fails_with=["walk_read_ns halved"])
    monkeypatch.setattr(listed, "effects", lambda: [shaky])
    caption = listed.draw("peerj23-fig1", store(tmp_path, runs)).caption
    assert "this ordering does not hold with walk_read_ns halved" in caption
