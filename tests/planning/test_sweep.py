import pytest

from iommulab.planning import plan, sweep
from iommulab.testbeds.base import OpenTestbed


def test_a_plan_is_made_from_python_and_its_testbed_cannot_boot():
    request = sweep.Request(["mainline/modes"], overrides=["VARIANT=off,lazy"], repetitions=2)
    with sweep.prepare(request) as planned:
        assert [step.config.variant.name for step in planned.steps] == ["off", "lazy", "lazy", "off"]
        assert plan.seconds(planned.steps, planned.testbed) > 4 * planned.testbed.estimates.preparing_seconds
        for method in OpenTestbed.__abstractmethods__:
            with pytest.raises(AttributeError):
                getattr(planned.testbed, method)


def test_a_boot_takes_the_points_in_the_order_of_their_sweep():
    streams = [9, 1, 2, 3, 4, 5, 6, 7, 8]
    overrides = ["VARIANT=off", f"STREAMS={','.join(map(str, streams))}"]
    with sweep.prepare(sweep.Request(["mainline/modes"], overrides=overrides, repetitions=1)) as planned:
        assert [run.variables["STREAMS"] for step in planned.steps for run in step.runs] == streams
