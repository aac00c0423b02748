"""Variants from a file of the user's."""

import json

import pytest
from helpers import ROOT, cli, write

from iommulab.measure import proof
from iommulab.model import variants
from iommulab.support.errors import MismatchError

EXAMPLES = ROOT / "docs/examples"
ROWS = """\
- name: small-pages
  mode: lazy
  parameters: ["intel_iommu=on,sp_off"]
- {name: dark, mode: off, parameters: [iommu=soft]}
"""


def planned(*options):
    outcome = cli("plan", "modes", "--scale", "smoke", "--json", *options)
    assert outcome.code == 0, outcome.err
    return [(boot["variant"], boot["kernel"], boot["switched"]) for boot in json.loads(outcome.out)["boots"]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_row_s_parameters_replace_its_mode_s_and_last_for_one_command(tmp_path, encoding):
    (file := tmp_path / "my rows.yml").write_text(ROWS, encoding, newline="\r\n")
    listed = {
        variant["name"]: variant for variant in json.loads(cli("variants", "--variants", file, "--json").out)
    }
    assert listed["small-pages"]["parameters"] == [
        "iommu.passthrough=0",
        "iommu.strict=0",
        "intel_iommu=on,sp_off",
    ]
    assert listed["dark"]["group_type"] == "none"
    assert "dark" not in variants.catalogue()


def test_a_variant_with_parameters_of_its_own_is_never_switched_to_or_from(tmp_path):
    options = ["--variants", write(tmp_path / "rows.yml", ROWS), "--set", "VARIANT=lazy,small-pages"]
    assert sorted(planned(*options)) == [("lazy", "distro", False), ("small-pages", "distro", False)]


def test_a_design_runs_only_on_the_kernel_that_has_it():
    options = ["--variants", EXAMPLES / "variants.yml", "--set", "VARIANT=spare-strict,rbtree-strict"]
    assert "--kernel spare=PATH" in cli("plan", "modes", *options).err
    boots = planned(*options, "--kernel", f"spare={EXAMPLES / 'spare.patch'}")
    assert {boot[:2] for boot in boots} == {
        ("spare-strict", "spare"),
        ("rbtree-strict", "spare"),
        ("rbtree-strict", "lab"),
    }


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("", "list of variants"),
        ("- {name: strict, mode: lazy}", "is taken"),
        (
            "- {name: a, mode: lazy}\n- {name: b, mode: stirct}",
            "rows.yml:2: unknown mode 'stirct'; did you mean",
        ),
        ("- {name: a, mode: lazy}\n- {name: b, mode: lazy, paramters: []}", "`paramters` - at row 2"),
        ("- {name: a, mode: lazy, parameters: ['x=$(reboot)']}", "parameters"),
        ("- {name: a, mode: off, designs: [a, b, c]}", "a mode that translates"),
        ("- [", "list of variants"),
    ],
)
def test_a_bad_row_is_refused_with_the_cause(tmp_path, rows, cause):
    outcome = cli("variants", "--variants", write(tmp_path / "rows.yml", rows))
    assert (outcome.code, "a" in variants.catalogue()) == (2, False)
    assert cause in outcome.err


def test_a_proof_takes_whole_words():
    proof.verify_file("/sys/x", "[never]", "always madvise [never]\n")
    for content in ("10\n", "cat: /sys/x1: No such file or directory", ""):
        with pytest.raises(MismatchError, match="asked for 1"):
            proof.verify_file("/sys/x", "1", content)
