"""The command line of a boot, and the roles' modules on a folder that stands for sysfs."""

import pytest
from helpers import write
from hypothesis import given
from hypothesis import strategies as st
from made_up import role_modules

from iommulab.model import variants
from iommulab.testbeds.inventory import tuning
from iommulab.testbeds.servers import command_line

host, journals, choices = role_modules.load("host", "journal", "tuning")

CPUS = {
    "smt/control": "off",
    "cpufreq/policy0/scaling_governor": "powersave",
    "cpufreq/policy0/cpuinfo_max_freq": "3600000",
    "cpufreq/policy0/scaling_max_freq": "2000000",
    "cpufreq/policy0/scaling_min_freq": "800000",
    "intel_uncore_frequency/package_00_die_00/max_freq_khz": "2400000",
    "intel_uncore_frequency/package_00_die_00/min_freq_khz": "800000",
    **{f"cpu0/cpuidle/state{depth}/disable": "0" for depth in range(3)},
}


def test_a_boot_keeps_the_machine_s_parameters_but_for_those_that_conflict():
    machine_line = (
        'BOOT_IMAGE=/vmlinuz root=UUID=1 emulabcnet=aa:bb pci=realloc=off "acpi_osi=Windows 2020" '
        "iommu=pt intel_iommu=on,igfx_off amd_iommu=off iommu.strict=1 panic=0 -- single"
    )
    assert command_line.for_boot(machine_line, ["iommu.strict=0"], "t", has_watchdog=False) == [
        *(
            "root=UUID=1",
            "emulabcnet=aa:bb",
            "pci=realloc=off",
            "acpi_osi=Windows 2020",
            "intel_iommu=igfx_off",
        ),
        *("iommu.strict=0", "panic=10", "oops=panic", "iommulab.boot=t", "--", "single"),
    ]


@given(st.lists(st.sampled_from(list(variants.catalogue().values())), max_size=3))
def test_nothing_of_one_boot_is_inherited_by_the_next(booted):
    line = "root=/dev/sda1 quiet"
    for variant in booted:
        line = " ".join(command_line.for_boot(line, variant.parameters, "t", has_watchdog=True))
    assert command_line.kept(line) == ["root=/dev/sda1", "quiet"]


def test_the_cores_are_tuned_and_the_journal_brings_back_what_was_first_found(tmp_path):
    def differences():
        now = {key: (tmp_path / key).read_text().strip() for key in CPUS}
        return {key: value for key, value in now.items() if value != CPUS[key]}

    for key, value in CPUS.items():
        write(tmp_path / key, value)
    groups, defaults = host.cpu_groups(tmp_path), tuning.choices({}, with_defaults=True)
    journals.Journal(tmp_path / "journal").begin("me", "nic")
    for name in 2 * ("smt", "governor", "frequency", "deepest_idle"):
        journals.Journal(tmp_path / "journal").record_values({n: group.read() for n, group in groups.items()})
        for group, values in choices.wanted(name, defaults[name], lambda n: groups[n].read(), None, tmp_path):
            assert groups[group].apply(values)[1] == {}
    assert differences() == {
        "smt/control": "on",
        "cpufreq/policy0/scaling_governor": "performance",
        "cpufreq/policy0/scaling_max_freq": "3600000",
        "cpufreq/policy0/scaling_min_freq": "3600000",
        "intel_uncore_frequency/package_00_die_00/min_freq_khz": "2400000",
        "cpu0/cpuidle/state2/disable": "1",
    }
    for name, values in journals.Journal(tmp_path / "journal").old_values().items():
        groups[name].apply(values)
    assert differences() == {}


def test_files_come_back_as_they_were_and_another_s_journal_is_respected(tmp_path):
    theirs, ours = write(tmp_path / "theirs", "old"), tmp_path / "ours"
    theirs.chmod(0o750)
    journal = journals.Journal(tmp_path / "journal")
    journal.begin("me", "nic")
    for content in ("new", "newer"):
        journal.record_path(theirs)
        journal.record_path(ours)
        write(theirs, content)
        write(ours / "file", content)
    with pytest.raises(Exception, match="a campaign of me"):
        journals.Journal(tmp_path / "journal").begin("you", "nic")
    journals.Journal(tmp_path / "journal").restore_paths()
    assert (theirs.read_text(), theirs.stat().st_mode & 0o777, ours.exists()) == ("old", 0o750, False)


def test_the_role_knows_every_choice_that_an_inventory_can_make():
    assert set(choices.ORDER) == set(tuning.choices({}, with_defaults=True))
