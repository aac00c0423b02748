"""Takes small servers that are in use as real ones are, and gives them back."""

from contextlib import closing, contextmanager

import misbehaving
import pytest
from campaigns import running
from machines import Small
from owner import FIND_NIC, set_up_link

from iommulab.support import messages, processes
from iommulab.testbeds import catalogue as testbeds
from iommulab.testbeds.inventory import loading

pytestmark = pytest.mark.lab


@pytest.fixture(scope="module")
def rack():
    with running(Small()) as rack:
        set_up_link(rack)
        rack.as_found = rack.state()
        yield rack


@contextmanager
def taken(rack, folder):
    """Gives what the campaign said."""
    said, lab = [], loading.load(rack.inventory(folder))
    with (
        messages.shown_by(said.append),
        processes.scratch_folder() as scratch,
        closing(testbeds.for_inventory(lab).open(scratch)) as pair,
    ):
        pair.claim([])
        pair.provision()
        yield said


def test_the_generator_leaves_translation_and_keeps_what_its_owner_forced(rack, tmp_path):
    with taken(rack, tmp_path):
        during = rack.state()
    assert (rack.as_found["generator translation"], during["generator translation"]) == ("DMA-FQ", "identity")
    assert during["generator speed"].strip() == "Auto-negotiation: off"
    assert rack.state() == rack.as_found


def test_a_generator_that_refuses_goes_on_translating_and_an_upgrade_ends_first(rack, tmp_path):
    generator, dut = rack.hosts["generator"], rack.hosts["dut"]
    misbehaving.refuse_identity(generator)
    misbehaving.begin_an_upgrade(dut)
    try:
        with taken(rack, tmp_path) as said:
            assert "upgraded" in dut.run("ls /run").split()
            during = rack.state()
    finally:
        generator.run(f"{FIND_NIC}umount iommu_group/type", root=True)
    assert [line for line in said if "goes on translating" in line and "does not become identity" in line]
    assert during["dut services"].split() == during["generator services"].split() == ["inactive"] * 3
    assert rack.state() == rack.as_found
