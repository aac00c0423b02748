"""A value that was stored as text stays apart from the number that it resembles."""

from helpers import make_run, store

from iommulab_analysis.figures import sweep


def test_a_sweep_s_figure_has_each_value_as_typed(tmp_path):
    versions = [5.1, "5.10", "007", 7]
    runs = [
        make_run(experiment="own", variables={"VARIANT": "off", "VERSION": version}, metrics={"widgets": at})
        for at, version in enumerate(versions, 1)
    ]
    drawn = sweep.figure(store(tmp_path, runs), "own").data
    assert dict(zip(drawn.x, drawn.value, strict=True)) == {
        f"off, {version}": at for at, version in enumerate(versions, 1)
    }
