"""When a count of instructions is refused. The efforts are made up."""

import pytest

from iommulab.instruments.samplers.base import Pass
from iommulab.instruments.samplers.instructions import Instructions
from iommulab.model.execution import Edge, Execution
from iommulab.model.reading import Effort, Reading
from iommulab.support.errors import DisturbedError


def count(after, **metrics):
    done = Pass(Execution(), Reading({"payload_bytes": 2**20, **metrics}), {})
    return Instructions(None).read({Edge.LISTENING: Effort(100, 5, 5), Edge.ENDED: after}, done).metrics


def test_a_dut_that_shared_its_core_is_counted():
    assert count(Effort(400, 6, 7))["instructions_per_mib"] == 300


@pytest.mark.parametrize(
    ("after", "cause"), [(Effort(400, 6, 14), "got 10% of a core"), (None, "not at rest")]
)
def test_a_starved_dut_gives_no_count(after, cause):
    with pytest.raises(DisturbedError, match=cause):
        count(after)


def test_a_fixed_number_of_reads_is_counted_on_any_machine():
    assert count(Effort(400, 6, 14), ios=3)["instructions_per_io"] == 100
