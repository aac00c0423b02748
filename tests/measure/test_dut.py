"""When the DUT is switched and when it is booted. tests/kernels has the real switch."""

from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from iommulab.measure import dut
from iommulab.model import variants
from iommulab.support.errors import LabError
from iommulab.testbeds.config import BootConfig


@pytest.fixture
def ways(monkeypatch, tmp_path):
    """Takes a DUT through some variants, and says how it got to each. Only the hosts are mocks."""
    pair = MagicMock(hosts=[MagicMock(role="dut")])
    monkeypatch.setattr(dut, "Booter", lambda *_: MagicMock(boot=lambda config: pair))
    monkeypatch.setattr(dut.domains, "obstacles", lambda *_: [])

    def take_through(names, fails):
        recorded = []

        def rebind(self, origin, config, variant):
            if fails(variant.name):
                raise LabError("refused")
            return pair

        def record(config, boot):
            way = "failed" if boot.failure else "switch" if boot.asked.get("switched") else "boot"
            recorded.append((config.variant.name, way))

        monkeypatch.setattr(dut.Dut, "_rebind", rebind)
        machine = dut.Dut(MagicMock(unopened=SimpleNamespace(only_switches=False)), tmp_path, record)
        for name in names:
            machine.reach(BootConfig(variants.catalogue()[name], "distro", "native"))
        return recorded

    return take_through


def test_a_switch_that_fails_once_in_fifty_costs_one_boot_each_time(ways):
    attempts = iter(range(1, 330))
    recorded = [way for _, way in ways(["strict", "lazy"] * 165, lambda _: next(attempts) % 50 == 0)]
    assert (recorded.count("failed"), recorded.count("boot")) == (6, 1 + 6)


def test_a_variant_that_is_always_refused_is_booted_and_the_others_are_still_switched_to(ways):
    recorded = ways(["lazy", "passthrough", "strict"] * 5, lambda name: name == "passthrough")
    assert [way for name, way in recorded if name == "passthrough"] == ["failed", "boot"] * 3 + ["boot"] * 2
    assert [way for name, way in recorded if name == "strict"] == ["switch"] * 5
