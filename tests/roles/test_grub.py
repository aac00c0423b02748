"""The entry for one boot, written into a made-up /boot and read by GRUB's own tools."""

import os
import subprocess

import pytest
from made_up import role_modules
from made_up.host import Folder

grub, journals, shell = role_modules.load("grub", "journal", "shell")

THEIRS = b"menuentry 'caf\xe9' { halt }"  # not UTF-8, and without a last line end


@pytest.fixture
def boot(tmp_path, monkeypatch):
    host, folder = Folder(tmp_path), tmp_path / "boot/grub"
    folder.mkdir(parents=True)
    subprocess.run(["grub-editenv", folder / "grubenv", "set", "saved_entry=2"], check=True)
    # These ask the machine's own disks.
    host.program("bin/grub-reboot", f'grub-editenv {folder}/grubenv set next_entry="$1"')
    host.program("bin/grub-mkrelpath", 'echo "/${1##*/}"')
    monkeypatch.setattr(grub, "_ACCESS", "echo search --set=root --label boot")
    monkeypatch.setattr(grub, "_CUSTOM", folder / "custom.cfg")
    monkeypatch.setattr(grub, "_ENVIRONMENT", folder / "grubenv")
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    return folder


@pytest.fixture
def journal(tmp_path):
    (journal := journals.Journal(tmp_path / "journal")).begin("me", "nic")
    return journal


def choose(journal, *parameters):
    grub.choose_once(journal, journal.folder / "vmlinuz", journal.folder / "initrd", parameters)


def environment(boot):
    return subprocess.check_output(["grub-editenv", boot / "grubenv", "list"], text=True).split()


@pytest.mark.parametrize("theirs", [None, b"", THEIRS])
def test_one_entry_is_chosen_and_all_is_put_back(boot, journal, theirs):
    custom = boot / "custom.cfg"
    if theirs is not None:
        custom.write_bytes(theirs)
        custom.chmod(0o640)
    choose(journal, "iommu.strict=0")
    choose(journal, "iommu.strict=1")
    written = custom.read_bytes()
    assert written.count(b"--id iommulab") == 1
    assert b"strict=1" in written
    assert b"strict=0" not in written
    assert environment(boot) == ["saved_entry=2", "next_entry=iommulab"]
    subprocess.run(["grub-script-check", custom], check=True)

    grub.remove(journals.Journal(journal.folder).content["grub"])
    assert environment(boot) == ["saved_entry=2"]
    if theirs is None:
        assert not custom.exists()
    else:
        assert (custom.read_bytes(), custom.stat().st_mode & 0o777) == (theirs, 0o640)


def test_what_the_owner_adds_or_chooses_meanwhile_stays(boot, journal):
    choose(journal, "quiet")
    with (boot / "custom.cfg").open("ab") as custom:
        custom.write(THEIRS)
    subprocess.run(["grub-reboot", "rescue"], check=True)
    grub.remove(journal.content["grub"])
    assert ((boot / "custom.cfg").read_bytes(), environment(boot)[1]) == (THEIRS, "next_entry=rescue")


def test_an_entry_that_grub_cannot_read_is_never_written(boot, journal, monkeypatch):
    monkeypatch.setattr(grub, "_ACCESS", "echo 'if true; then'")
    with pytest.raises(shell.HostError, match="grub-script-check"):
        choose(journal, "quiet")
    assert (environment(boot), (boot / "custom.cfg").exists()) == (["saved_entry=2"], False)


def carried_out(entry, failing):
    """GRUB's language is the shell's, as far as an entry goes."""
    script = [
        f'{name}() {{ echo "{name}$(printf "|%s" "$@")"; [ {name} != {failing} ]; }}'
        for name in ("insmod", "linux", "initrd", "multiboot2", "module2", "reboot")
    ]
    script += ["boot() { echo boot; exit; }", *entry.splitlines()[1:-1]]
    return subprocess.check_output(["bash", "-c", "\n".join(script)], text=True).splitlines()[1:]


def test_each_parameter_reaches_the_kernel_as_one_word():
    entry = grub.entry("", "/vmlinuz", "/initrd", ["acpi_osi=Windows 2020", "memmap=1G$4G", "a;b"])
    loads = ["linux|/vmlinuz|acpi_osi=Windows 2020|memmap=1G$4G|a;b", "initrd|/initrd", "boot"]
    assert carried_out(entry, failing="none") == loads


@pytest.mark.parametrize(
    ("failing", "xen"), [("linux", ()), ("initrd", ()), ("multiboot2", ["/xen"]), ("module2", ["/xen"])]
)
def test_a_file_that_does_not_load_ends_in_a_reboot_and_not_at_the_menu(failing, xen):
    steps = carried_out(grub.entry("", "/vmlinuz", "/initrd", ["quiet"], xen), failing)
    assert [step.partition("|")[0] for step in steps[-2:]] == [failing, "reboot"]
