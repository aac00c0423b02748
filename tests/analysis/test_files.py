import os
import subprocess

import pytest
from helpers import FROZEN, IOMMULAB, write

from iommulab_analysis.store import files


def test_an_interrupted_writer_leaves_the_old_file_and_nothing_else(tmp_path):
    old = write(tmp_path / "runs.csv", "old")
    with pytest.raises(KeyboardInterrupt), files.replacing(old) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert (list(tmp_path.iterdir()), old.read_text()) == ([old], "old")


def test_a_link_and_the_file_s_mode_are_kept(tmp_path):
    old, link = write(tmp_path / "runs.csv", "old"), tmp_path / "link.csv"
    old.chmod(0o600)
    link.symlink_to(old)
    with files.replacing(link) as partial:
        partial.write_text("new")
    assert (link.is_symlink(), old.read_text(), old.stat().st_mode & 0o777) == (True, "new", 0o600)


def test_a_pipe_is_written_to_and_stays_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    with files.replacing(pipe) as partial:
        partial.write_text("rows")
    assert (os.read(reader, 9), pipe.is_fifo()) == (b"rows", True)


@pytest.mark.parametrize("name", ["runs.csv", "runs.parquet"])
def test_export_to_a_full_disk_keeps_the_last_export(tmp_path, name):
    on_small_disk = f"""
        mkdir disk && mount -t tmpfs -o size=32k none disk && echo old >disk/{name} || exit 99
        "$@" --out disk/{name}; echo "$?" $(ls -A disk) "$(cat disk/{name})"
    """
    own_mounts = ["unshare", "--mount", *["--map-root-user"] * bool(os.getuid())]
    command = [*own_mounts, "sh", "-c", on_small_disk, "sh", *IOMMULAB, "export", "--results", FROZEN]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout == f"1 {name} old\n"
    assert "No space left on device" in done.stderr
    assert f"disk/{name}" in done.stderr
