"""A damaged campaign loses only what is damaged."""

import gzip
import json
import random
import shutil

import pytest
from helpers import FROZEN, cli, make_run, store

from iommulab_analysis.results import Results
from iommulab_analysis.store import lines
from iommulab_analysis.store.campaigns import Campaign

# Their figures and claims read raw output.
EXPERIMENTS = (
    "mainline/modes",
    "fast15/searches",
    "peerj23/iotlb-size",
    "peerj23/shuffling",
    "exposure/price",
)
FIGURES = (
    "mainline-modes",
    "mainline-flames",
    "fast15-fig3",
    "iotlb-size",
    "peerj23-fig16",
    "exposure-front",
)


@pytest.fixture(autouse=True)
def nothing_said_yet():
    lines.say_once.cache_clear()


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    (folder / "raw").mkdir()
    runs = [line for line in lines_of(FROZEN / "runs.jsonl") if json.loads(line)["experiment"] in EXPERIMENTS]
    used = {json.loads(line)["boot"] for line in runs}
    boots = [line for line in lines_of(FROZEN / "boots.jsonl") if json.loads(line)["id"] in used]
    (folder / "runs.jsonl").write_bytes(b"".join(runs))
    (folder / "boots.jsonl").write_bytes(b"".join(boots))
    shutil.copy(FROZEN / "campaign.json", folder)
    for file in (FROZEN / f"raw/{json.loads(line)['id']}.json.gz" for line in runs):
        if file.exists():
            shutil.copy(file, folder / "raw")
    return folder


def lines_of(file):
    return file.read_bytes().splitlines(keepends=True)


def spoil(content, chance):
    start = chance.randrange(len(content))
    end = start + chance.choice([1, 40, 4096])
    return chance.choice(
        [
            content[:start],
            content[:start] + content[end:],
            content[:start] + bytes(end - start) + content[end:],
            content[:start] + chance.randbytes(end - start) + content[end:],
            content[:start] + b"\n<<<<<<< HEAD\n" + content[start:],
            content[:start] + content,
            content + content,
            content.rstrip() + content,
        ]
    )


def damaged_copy(whole, folder, seed):
    shutil.copytree(whole, folder)
    chance = random.Random(seed)
    listed = [folder / name for name in ("runs.jsonl", "runs.jsonl", "boots.jsonl", "campaign.json")]
    raw = sorted(folder.glob("raw/*"))
    for file in (*chance.sample(listed, 3), *chance.sample(raw, chance.choice([2, len(raw) // 2]))):
        if file.name != "runs.jsonl" and chance.random() < 0.25:
            file.unlink()
        else:
            file.write_bytes(spoil(file.read_bytes() or b" ", chance))
    return folder


def intact(whole, folder, name):
    content = (folder / name).read_bytes() if (folder / name).exists() else b""
    return [json.loads(line) for line in lines_of(whole / name) if line.rstrip() in content]


@pytest.mark.parametrize("seed", range(40))
def test_every_intact_run_is_read_once_and_resuming_measures_the_rest(whole, tmp_path, seed):
    folder = damaged_copy(whole, tmp_path / "c", seed)
    runs, boots = (
        intact(whole, folder, "runs.jsonl"),
        {boot["id"] for boot in intact(whole, folder, "boots.jsonl")},
    )
    read = Results(folder).table.id.tolist()
    assert {run["id"] for run in runs} <= set(read)
    assert len(set(read)) == len(read)

    def is_whole(run):
        before, after = (campaign / f"raw/{run['id']}.json.gz" for campaign in (whole, folder))
        return run["boot"] in boots and after.exists() and after.read_bytes() == before.read_bytes()

    finished, ok = Campaign(folder).finished(), [run for run in runs if run["status"] == "ok"]
    assert {(run["point"], run["repetition"]) for run in ok if is_whole(run)} <= finished
    without_raw = {(run["point"], run["repetition"]) for run in ok if not Campaign(folder).raw(run["id"])}
    assert without_raw.isdisjoint(finished)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_no_command_ends_in_a_traceback(whole, tmp_path, seed):
    results = ["--results", damaged_copy(whole, tmp_path / "results/c", seed).parent]
    run = next(iter(Campaign(tmp_path / "results/c").runs()))
    for command in (["claims"], ["export"], ["status"], ["show", run.id], ["plan", "mainline/modes"]):
        assert cli(*command, *results).code == 0
    assert cli("report", *FIGURES, "--out", tmp_path / "report", *results).code == 0
    # The runs that these need may be among those that are lost.
    assert cli("advise", "--max-window", "any", *results).code in (0, 2)
    assert cli("compare", "strict", "lazy", "--out", tmp_path / "out", *results).code in (0, 2)


def test_a_failure_after_a_success_hides_nothing(tmp_path):
    results = store(tmp_path, [make_run(metrics={"value": 1}), make_run(status="failed")])
    assert results.latest_attempts().status.tolist() == ["ok"]


def test_damage_is_named_and_spares_the_other_campaigns(tmp_path):
    for name in ("good", "bad", "later"):
        store(tmp_path / name, [make_run()])
    (tmp_path / "bad/runs.jsonl").write_text("{}\n")
    (tmp_path / "later/campaign.json").write_text('{"format": 99}')
    exported = cli("export", "--results", tmp_path)
    assert (exported.code, len(exported.out.splitlines())) == (0, 2)
    assert "bad/runs.jsonl:1 is damaged" in exported.err
    assert "later has format 99" in exported.err


def test_a_raw_file_that_inflates_past_the_limit_is_left_out(tmp_path):
    run = make_run()
    store(tmp_path, [run])
    (tmp_path / f"raw/{run.id}.json.gz").write_bytes(gzip.compress(bytes(1 << 20)) * 5000)
    shown = cli("show", run.id, "--results", tmp_path)
    assert (shown.code, "inflates to over 256 MiB" in shown.err) == (0, True)
