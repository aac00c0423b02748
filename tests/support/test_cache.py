import pytest

from iommulab.support import cache


def make(folder):
    (folder / "vmlinuz").write_text("whole")
    (folder / "config").write_text("whole")


@pytest.mark.parametrize(
    "damage",
    [
        lambda entry: (entry / "vmlinuz").write_text("wh"),
        lambda entry: (entry / "config").unlink(),
        lambda entry: (entry / ".sizes.json").write_text('{"vml'),
        lambda entry: [(entry / name).unlink() for name in (".sizes.json", "vmlinuz")],
    ],
)
def test_a_half_written_entry_is_made_again(tmp_path, damage):
    entry = tmp_path / "kernels/one"
    cache.fill(entry, make)
    cache.fill(entry, pytest.fail)
    damage(entry)
    assert not cache.has(entry)
    cache.fill(entry, make)
    assert [(entry / name).read_text() for name in ("vmlinuz", "config")] == ["whole"] * 2
