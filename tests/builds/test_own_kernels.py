import json
import subprocess
import tarfile

import pytest
from helpers import cli, write

from iommulab.builds import kernel_source
from iommulab.model import own_kernels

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
        return [file.name for file in own_kernels.parse([f"mine={tmp_path}"])["mine"].patches]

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
    own = own_kernels.parse([f"new={tmp_path}/linux-7.0.tar.xz"])["new"]
    assert kernel_source.of_own_kernel(own).tarball(tmp_path) == tmp_path / "linux-7.0.tar.xz"
