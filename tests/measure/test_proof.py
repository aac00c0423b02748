from types import SimpleNamespace

import pytest

from iommulab.measure import proof
from iommulab.model import variants
from iommulab.model.kernels import Kernel
from iommulab.support.errors import MismatchError

KERNEL = Kernel("id", "6.12.1", "#1 SMP")
STRICT = "quiet intel_iommu=on iommu.passthrough=0 iommu.strict=1"


@pytest.mark.parametrize(
    ("found", "group_type", "message"),
    [
        ({"release": "6.1.0"}, "DMA", "kernel: asked for 6.12.1 #1 SMP, found 6.1.0"),
        ({"build": "#2 SMP"}, "DMA", "found 6.12.1 #2 SMP"),
        (
            {"command_line": f"{STRICT} iommu.strict=0"},
            "DMA",
            "asked for iommu.strict=1, found iommu.strict=0",
        ),
        ({"command_line": "quiet"}, "DMA", "asked for intel_iommu=on, found nothing"),
        ({}, "none", r"asked for strict \(group type DMA\), found off"),
    ],
)
def test_a_wrong_boot_says_what_was_asked_and_found(found, group_type, message):
    right = {"release": "6.12.1", "build": "#1 SMP", "command_line": STRICT}
    strict = variants.catalogue()["strict"]
    proof.verify(SimpleNamespace(**right), "DMA", {}, strict, KERNEL)
    with pytest.raises(MismatchError, match=message):
        proof.verify(SimpleNamespace(**right | found), group_type, {}, strict, KERNEL)


def test_a_switch_is_proved_by_its_domain_whatever_the_command_line_says():
    dut = SimpleNamespace(release="6.12.1", build="#1 SMP", command_line=STRICT)
    lazy = variants.catalogue()["lazy"]
    proof.verify(dut, "DMA-FQ", {}, lazy, KERNEL, is_switched=True)
    with pytest.raises(MismatchError, match="found strict"):
        proof.verify(dut, "DMA", {}, lazy, KERNEL, is_switched=True)


def test_optimistic_takes_either_of_its_invalidations_and_no_other():
    optimistic = variants.catalogue()["optimistic"]
    dut = SimpleNamespace(release="6.12.1", build="#1 SMP", command_line=" ".join(optimistic.parameters))
    for invalidation in ("async", "strict"):
        report = optimistic.report | {"invalidation": invalidation}
        proof.verify(dut, "DMA-FQ", report, optimistic, KERNEL)
        assert variants.name_found("DMA-FQ", report) == "optimistic"
    with pytest.raises(MismatchError, match="found percpu"):
        proof.verify(dut, "DMA-FQ", optimistic.report | {"invalidation": "percpu"}, optimistic, KERNEL)
