"""Audits of made-up machines, by the real script."""

import json
import subprocess

import pytest
from helpers import ROOT, cli, write
from made_up.sysfs import MadeUpMachine

from iommulab.hosts.audit import machine, parameters, verdict

AMD = {"cpu": "AuthenticAMD", "table": "IVRS", "unit": "ivhd0"}
ARM = {"cpu": "", "table": "IORT", "unit": "smmu3.0x0000000009050000", "arch": "aarch64"}


def described(made_up):
    script = machine.script(str(made_up.root))
    return machine.parse(
        subprocess.run(["sh"], input=script, capture_output=True, text=True, check=True).stdout
    )


def audit(made_up):
    return verdict.of("made-up", described(made_up))


def test_a_shared_group_names_the_others_that_do_dma(tmp_path):
    made_up = MadeUpMachine(tmp_path).add("0000:00:1c.0", "pcieport", 3, code="0x060400")
    made_up.add("0000:01:00.0", "mlx5_core", 3, **{"net/eth 0/mtu": 1500}).add(
        "0000:02:00.0", "nvme", 3, code="0x010802"
    )
    made_up.add("0000:03:00.0", "e1000e", 4, "DMA-FQ").add("0000:7f:00.1", "skx_uncore", 5, code="0x088000")
    write(
        tmp_path / "sys/kernel/iommu_groups/4/reserved_regions",
        "0x1000 0x4fff direct\n0xfee00000 0xfeefffff msi\n",
    )
    found = audit(made_up)
    assert [(device.driver, device.group, device.shares_with, device.mode) for device in found.devices] == [
        ("mlx5_core", "3", ["0000:02:00.0"], "strict"),
        ("nvme", "3", ["0000:01:00.0"], "strict"),
        ("e1000e", "4", [], "lazy"),
    ]
    nic, disk, alone = found.devices
    assert (nic.names, len(nic.notes), len(disk.notes)) == (["eth 0"], 2, 1)
    assert "keeps its receive buffers mapped" in nic.notes[1]
    assert alone.notes == ["The firmware keeps 16 KiB mapped for it."]
    assert (found.answer.partition(":")[0], found.findings) == ("Protected", [])


@pytest.mark.parametrize(
    ("options", "device", "mode", "answer"),
    [
        ({}, {"kind": "identity"}, "passthrough", "Partly"),
        ({}, {"group": None}, "off", "Partly"),
        ({}, {"virtio0/features": "1" + "0" * 63}, "bypass", "Partly"),
        ({}, {"virtio0/features": "0" * 64}, "unknown", "Not known"),
        ({}, {"virtio0/features": "0" * 33 + "1" + "0" * 30}, "strict", "Protected"),
        ({}, {"driver": "vfio-pci", "kind": "identity"}, "assigned", "Protected"),
        ({}, {"kind": "unknown"}, "unknown", "Not known"),
        ({"osrelease": "5.4.0-150-generic"}, {}, "translated", "Protected"),
        (ARM, {"bus": "platform"}, "strict", "Protected"),
    ],
)
def test_each_device_has_its_own_mode(tmp_path, options, device, mode, answer):
    made_up = MadeUpMachine(tmp_path, **options).add("0000:00:01.0", "ahci", 0, "DMA-FQ")
    found = audit(made_up.add("0000:00:02.0", **{"driver": "any", "group": 1} | device))
    assert found.devices[1].mode == mode
    assert found.answer.startswith(answer)


@pytest.mark.parametrize(
    ("options", "line", "idle", "asked"),
    [
        (AMD, "amd_iommu=on iommu=pt", ["amd_iommu=on"], "passthrough"),
        (
            AMD,
            "intel_iommu=off iommu=strict",
            ["intel_iommu=off", "iommu=strict"],
            "off passthrough strict lazy",
        ),
        ({}, "intel_iommu=on,igfx_off,pt", ["intel_iommu=pt"], "passthrough strict lazy"),
        ({}, "iommu.strict=1 intel-iommu=off", [], "off"),
        ({}, "iommu=pt iommu.passthrough=0 iommu.strict=N -- iommu=off", [], "lazy"),
        (
            ARM,
            "iommu=pt iommu.strict=maybe",
            ["iommu=pt", "iommu.strict=maybe"],
            "off passthrough strict lazy",
        ),
        (ARM, "iommu.strict=0", [], "lazy"),
    ],
)
def test_a_command_line_is_read_as_the_kernel_reads_it(tmp_path, options, line, idle, asked):
    found = described(MadeUpMachine(tmp_path, line, **options))
    assert [sentence.split()[3] for sentence in parameters.idle(found)] == idle
    assert parameters.asked(found) == tuple(asked.split())


def test_a_mode_other_than_the_one_asked_for_is_pointed_out_with_its_cause(tmp_path):
    made_up = MadeUpMachine(tmp_path, "iommu.strict=0").add("0000:00:01.0", "ahci", 0)
    write(tmp_path / "sys/class/iommu/dmar0/intel-iommu/cap", "d2008c22260286\n")
    (finding,) = audit(made_up).findings
    assert "asks for lazy, but strict is in force for 0000:00:01.0" in finding
    assert "caching mode" in finding


@pytest.mark.parametrize(("table", "finding"), [("", "turn on VT-d"), ("DMAR", "Linux does not use it")])
def test_an_iommu_that_is_off_is_put_down_to_the_firmware_or_to_linux(tmp_path, table, finding):
    found = audit(MadeUpMachine(tmp_path, table=table, unit="").add("0000:00:01.0", "ahci"))
    assert found.answer == "Not protected: 1 of 1 devices can reach all memory."
    assert [finding in sentence for sentence in found.findings] == [True]


def test_the_parameters_for_each_mode_are_this_machine_s_own(tmp_path):
    amd, arm = (
        audit(MadeUpMachine(tmp_path / name, **made_of)) for name, made_of in (("amd", AMD), ("arm", ARM))
    )
    assert (amd.parameters["off"], amd.parameters["strict"]) == (
        "amd_iommu=off",
        "iommu.passthrough=0 iommu.strict=1",
    )
    assert list(arm.parameters) == ["passthrough", "strict", "lazy"]


def test_an_arm_guest_is_strict_whatever_x86_s_parameter_says():
    """The script printed that under BusyBox, in a guest with an SMMUv3."""
    found = verdict.of("arm", machine.parse((ROOT / "tests/hosts/arm64-guest.txt").read_text()))
    assert (found.iommu, found.devices[0].names, found.devices[0].mode) == ("arm", ["nvme0"], "strict")
    assert found.findings == ["The boot parameter iommu=pt does nothing: write iommu.passthrough=1."]


def test_what_only_root_can_see_is_named(tmp_path):
    made_up = MadeUpMachine(tmp_path).add("0000:00:01.0", "ahci", 0)
    (tmp_path / "sys/module/iommu_lab").mkdir(parents=True)
    assert any("designs" in sentence for sentence in audit(made_up).unseen)
    write(
        tmp_path / "sys/kernel/debug/iommu_lab/0/variant",
        "allocator eiovar\ninvalidation strict\nreuse none\n",
    )
    found = audit(made_up)
    assert (found.devices[0].mode, any("designs" in sentence for sentence in found.unseen)) == (
        "eiovar-strict",
        False,
    )


def test_any_inventory_will_do_and_a_host_that_fails_leaves_the_others(tmp_path):
    hosts = "[web]\nhere ansible_connection=local\ngone ansible_ssh_common_args='-o ProxyCommand=false'\n"
    found = cli("audit", "-i", write(tmp_path / "hosts.ini", hosts), "--json")
    assert (found.code, [answer["host"] for answer in json.loads(found.out)]) == (1, ["here"])
    assert "cannot audit gone" in found.err
    assert "Boot parameters for each mode" in cli("audit").out
