"""Variants and their tunables, from a sweep to the kernel's command line and back."""

from types import SimpleNamespace

import pytest
from helpers import cli, write

from iommulab.instruments.variables import points
from iommulab.measure import proof
from iommulab.model import variants
from iommulab.model.kernels import Kernel
from iommulab.model.point import label
from iommulab.planning import experiments
from iommulab.support.errors import InputError, MismatchError
from iommulab.testbeds.config import boot_config


def configured(**point):
    return boot_config(points.complete(point, "here"))


def test_tunables_reach_the_command_line_with_their_defaults():
    config = configured(VARIANT="eiovar-deferred", EIOVAR_K="64", DEFER_IN_CACHING_MODE="yes")
    assert str(config) == "eiovar-deferred EIOVAR_K=64 DEFER_IN_CACHING_MODE=on on lab"
    assert config.variant.parameters[2:] == (
        "iommu.strict=0",
        "iommu_lab.allocator=eiovar",
        "iommu_lab.invalidation=global",
        "iommu_lab.reuse=none",
        "iommu_lab.eiovar_k=64",
        "iommu_lab.queue_size=250",
        "iommu_lab.queue_timeout_ms=10",
        "iommu_lab.defer_in_caching_mode=1",
    )


def test_a_variant_is_measured_once_over_a_tunable_that_it_does_not_take(npf, tmp_path):
    script = "%variables\nVARIANT={off,rbtree-strict,eiovar-strict}\nEIOVAR_K={1,unbounded}\n%script\ntrue\n"
    files = experiments.find([str(write(tmp_path / "e.npf", script))])
    (loaded,) = experiments.load(npf, files, "quick", {})
    assert sorted(label(point, loaded.swept) for point in loaded.points) == [
        "VARIANT=eiovar-strict KERNEL=lab EIOVAR_K=1",
        "VARIANT=eiovar-strict KERNEL=lab EIOVAR_K=unbounded",
        "VARIANT=off KERNEL=distro",
        "VARIANT=rbtree-strict KERNEL=lab",
    ]
    with pytest.raises(InputError, match="QUOTA: none of these variants"):
        experiments.load(npf, files, "quick", {"QUOTA": [16]})


@pytest.mark.parametrize(
    ("point", "message"),
    [
        ({"VARIANT": "nextfit", "KERNEL": "stock"}, "needs KERNEL=lab, not stock"),
        ({"VARIANT": "eiovar-strict", "EIOVAR_K": 0}, "or unbounded"),
        ({"VARIANT": "magazine-percpu", "QUEUE_SIZE": 512}, "at most 511"),
        ({"DROP_PERCENT": 0.001}, "from 0.01 to 50"),
    ],
)
def test_an_impossible_point_is_refused(point, message):
    with pytest.raises(InputError, match=message):
        configured(**point)


def test_async_is_refused_on_amd_before_anything_is_built_or_booted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    lab = "[dut]\na iommulab_testbed=qemu iommulab_qemu_iommu=amd\n[generator]\nb\n"
    outcome = cli("run", "reuse", "-i", write(tmp_path / "amd.ini", lab))
    assert outcome.code == 2
    assert "VARIANT=async needs the intel IOMMU driver" in outcome.err
    assert [file.name for file in tmp_path.iterdir()] == ["amd.ini"]


@pytest.mark.parametrize(
    ("asked", "change", "message"),
    [
        ("optimistic", {"quota": "16"}, "quota of the test device's domain: asked for 256, found 16"),
        (
            "optimistic",
            {"reuse": "none"},
            "reuse of the test device's domain: asked for optimistic, found none",
        ),
        ("optimistic", None, "asked for optimistic, found lazy"),
        ("lazy", variants.catalogue()["nextfit"].report, "asked for lazy, found nextfit"),
        (
            "magazine-percpu",
            {"buffers": "huge"},
            "buffers of the test device's domain: asked for none, found huge",
        ),
        ("hugepage", {"huge_pool": "4"}, "huge_pool of the test device's domain: asked for 0, found 4"),
    ],
)
def test_the_kernel_s_report_counts_and_not_the_command_line(asked, change, message):
    variant, kernel = variants.catalogue()[asked], Kernel("id", "6.12.1", "#1")
    dut = SimpleNamespace(release="6.12.1", build="#1", command_line=" ".join(variant.parameters))
    proof.verify(dut, "DMA-FQ", variant.report, variant, kernel)
    with pytest.raises(MismatchError, match=message):
        proof.verify(dut, "DMA-FQ", variant.report | change if change else {}, variant, kernel)
