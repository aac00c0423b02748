import json
import subprocess
import tarfile

import pytest
from helpers import cli, write

from iommulab.model import kernels
from iommulab.model.architectures import X86
from iommulab.support.errors import InputError
from iommulab.testbeds.builds import kernel_source, packaged_kernel

PATCH = "--- a/README\n+++ b/README\n@@ -1 +1 @@\n-old\n+new\n"


@pytest.mark.parametrize(
    ("options", "kernels"),
    [
        (["mainline/modes"], ["mine", "stock"]),
        (["mainline/modes", "--set", "KERNEL=lab,mine"], ["lab", "mine"]),
        (["mainline/modes", "designs/nextfit"], ["lab", "mine"]),
    ],
)
def test_every_point_runs_on_the_kernel_and_on_its_base(tmp_path, options, kernels):
    patch = write(tmp_path / "my work/fix.patch", PATCH)
    planned = json.loads(cli("plan", *options, "--kernel", f"mine={patch}", "--json").out)
    for experiment in planned["experiments"]:
        assert sorted(experiment["sweep"]["KERNEL"]) == kernels
    assert "the mine kernel" in planned["builds"]


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("{}/fix.patch", "expected NAME=PATH"),
        ("My_Kernel={}/fix.patch", "small letters"),
        ("lab={}/fix.patch", "is taken"),
        ("mine={}/absent", "there is no"),
        ("mine={}/empty/notes", "no patch"),
        ("mine={}/empty", "holds no *.patch"),
    ],
)
def test_a_bad_kernel_is_refused_with_the_cause(tmp_path, option, cause):
    write(tmp_path / "fix.patch", PATCH)
    write(tmp_path / "empty/notes", "to do")
    outcome = cli("plan", "modes", "--kernel", option.format(tmp_path))
    assert outcome.code == 2
    assert cause in outcome.err


def test_a_folder_s_patches_go_by_name_or_by_its_series(tmp_path):
    def order():
        return [file.name for file in kernels.parse_own([f"mine={tmp_path}"])["mine"].patches]

    write(tmp_path / "0000-cover-letter.patch", "Dear maintainers")
    for name in ("0002-b.patch", "0001-a.patch"):
        write(tmp_path / name, PATCH)
    assert order() == ["0001-a.patch", "0002-b.patch"]
    write(tmp_path / "series", "# b first\n0002-b.patch -p1\n\n0001-a.patch\n")
    assert order() == ["0002-b.patch", "0001-a.patch"]


def test_a_tree_is_built_as_it_is_on_disk_but_for_what_git_ignores(tmp_path):
    tree = write(tmp_path / "linux/Kbuild", "obj-y += new.o").parent
    write(tree / ".gitignore", "*.o\n")
    subprocess.run(["git", "init", "-q", tree], check=True)
    subprocess.run(["git", "-C", tree, "add", "."], check=True)
    clean = kernel_source.WorkingTree(tree).content()
    write(tree / "new.o", "built")
    assert kernel_source.WorkingTree(tree).content() == clean
    write(tree / "new.c", "int x;")
    assert kernel_source.WorkingTree(tree).content() != clean
    with tarfile.open(kernel_source.WorkingTree(tree).tarball(tmp_path)) as archive:
        assert archive.getnames() == ["linux/.gitignore", "linux/Kbuild", "linux/new.c"]


def test_a_tarball_is_a_kernel_s_source(tmp_path):
    with tarfile.open(tmp_path / "linux-7.0.tar.xz", "w:xz") as archive:
        archive.add(write(tmp_path / "Kbuild", "obj-y += init/"), "linux-7.0/Kbuild")
    kernel = kernels.parse_own([f"new={tmp_path}/linux-7.0.tar.xz"])["new"]
    assert kernel_source.of_own_kernel(kernel).tarball(tmp_path) == tmp_path / "linux-7.0.tar.xz"


def package(folder, *files):
    write(folder / "made/DEBIAN/control", "Package: p\nVersion: 1\nArchitecture: all\n")
    for file in files:
        write(folder / "made" / file, "no kernel")
    subprocess.run(
        ["dpkg-deb", "--build", folder / "made", folder / "p.deb"], check=True, capture_output=True
    )
    return folder / "p.deb"


def test_ready_made_kernels_run_beside_the_dut_s_own_with_no_build(tmp_path):
    server = write(tmp_path / "one.ini", "[dut]\none iommulab_disk=S64 iommulab_reboot=true\n")
    options = [f"--kernel=new={package(tmp_path)}", "--kernel=old=6.1.0-37-amd64"]
    planned = json.loads(cli("plan", "disk/reads", "-i", server, *options, "--json").out)
    assert planned["experiments"][0]["sweep"]["KERNEL"] == ["distro", "new", "old"]
    assert (planned["builds"], planned["build_seconds"]) == ([], 0)
    assert "has only mainline's modes" in cli("plan", "disk/variants", "-i", server, *options).err
    assert "needs the kernel's .deb" in cli("plan", "disk/reads", "-i", "qemu-nvme", *options).err


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (["usr/share/doc/p"], "has no /boot/vmlinuz"),
        (["boot/vmlinuz-6.8.0"], "lacks its modules"),
        (["boot/vmlinuz-6.8.0", "boot/config-6.8.0"], "it is no kernel for x86"),
    ],
)
def test_a_package_that_cannot_boot_is_refused(tmp_path, files, cause):
    with pytest.raises(InputError, match=cause):
        packaged_kernel.extract_image(package(tmp_path, *files), tmp_path)
        packaged_kernel.check_image("new", tmp_path, X86())
