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
