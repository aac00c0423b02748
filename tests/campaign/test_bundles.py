"""Results that travel."""

import gzip
import json
import re
import shlex
import socket
import stat
import subprocess
import zipfile

import pytest
from helpers import cli, make_run, store, write
from loopback import hosts

from iommulab.campaign.sharing.anonymity import Anonymiser
from iommulab_analysis.results import Results
from iommulab_analysis.store import bundles
from iommulab_analysis.store.campaigns import CampaignWriter
from iommulab_analysis.store.records import Boot, Command


def pack(out, *folders, options=("--no-report",)):
    outcome = cli("bundle", out, *(f"--results={folder}" for folder in folders), *options)
    assert (outcome.code, outcome.err) == (0, "")
    return out


def some_runs(count):
    return [make_run(repetition=number, metrics={"throughput_bps": number}) for number in range(count)]


def contents(bundle):
    with zipfile.ZipFile(bundle) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    return {
        name: gzip.decompress(content) if name.endswith(".gz") else content
        for name, content in members.items()
    }


def test_campaigns_of_one_name_merge_with_no_run_lost_or_doubled(tmp_path):
    ours, theirs = some_runs(5), some_runs(2)
    store(tmp_path / "ours/lab-night", ours[:3], {"timed": {"note": "ours"}})
    early = pack(tmp_path / "early.zip", tmp_path / "ours")
    store(tmp_path / "ours/lab-night", ours[3:], {"timed": {"note": "ours"}})
    store(tmp_path / "theirs/lab-night", theirs, {"timed": {"note": "theirs"}})
    late, other = (
        pack(tmp_path / "ours/b.zip", tmp_path / "ours"),
        pack(tmp_path / "theirs/b.zip", tmp_path / "theirs"),
    )
    all_of_them = [early, other, late, tmp_path / "ours"]

    for given in (all_of_them, [pack(tmp_path / "merged.zip", *all_of_them)]):
        results = Results(given)
        assert sorted(results.table.id) == sorted(run.id for run in ours + theirs)
        assert sorted(results.table.groupby("campaign").size()) == [2, 5]
        notes = [results.raw(run.campaign, run.id)["timed"]["note"] for run in results.table.itertuples()]
        assert sorted(notes) == ["ours"] * 5 + ["theirs"] * 2


def test_an_archive_writes_nothing_outside_its_folder(tmp_path):
    store(tmp_path / "lab", some_runs(1))
    bundle, outside = (
        pack(tmp_path / "b.zip", tmp_path / "lab"),
        write(tmp_path / "outside/runs.jsonl", "mine"),
    )
    link = zipfile.ZipInfo("results/lab/scripts/0a")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    up = "../" * 12 + str(outside.parent)[1:]
    with zipfile.ZipFile(bundle, "a") as archive:
        archive.writestr(link, str(outside))
        for name in (
            str(outside),
            f"{up}/runs.jsonl",
            f"results/{up}/runs.jsonl",
            f"results/lab/scripts/{up}/new",
        ):
            archive.writestr(name, "theirs")
        files = {f"{up}/new": "0a", str(outside): "0a", "kept.npf": "0a"}
        command = Command("1", "", [], {}, files, {})
        archive.writestr("results/other/commands.jsonl", json.dumps(vars(command)) + "\n")
        archive.writestr("results/other/scripts/0a", "theirs")
        archive.writestr("results/other/campaign.json", '{"format": 1}')

    again = contents(pack(tmp_path / "again.zip", bundle))
    assert again["repeat/other/1/kept.npf"] == b"theirs"
    assert [(file.name, file.read_text()) for file in outside.parent.iterdir()] == [("runs.jsonl", "mine")]
    assert not any(file.is_symlink() for file in bundles.unpacked(bundle)[0].rglob("*"))


def test_what_is_no_bundle_or_too_large_is_refused_by_name(tmp_path, monkeypatch):
    store(tmp_path / "lab", some_runs(3))
    bundle = pack(tmp_path / "b.zip", tmp_path / "lab")
    (tmp_path / "cut.zip").write_bytes(bundle.read_bytes()[:300])
    assert "cut.zip is no bundle" in cli("export", "--results", tmp_path / "cut.zip").err
    monkeypatch.setattr(bundles, "MOST_BYTES", 100)
    assert "which is the limit" in cli("export", "--results", bundle).err
    assert "b.zip exists" in cli("bundle", bundle, "--results", tmp_path / "lab").err


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("ssh: connect to host Ada.cs.example.edu port 22", "ssh: connect to host host-1 port 22"),
        ("ada-bmc and adaptive", "host-1-bmc and adaptive"),
        ("local 10.1.2.3 port 5001, to 10.1.2.3:80.", "local address-1 port 5001, to address-1:80."),
        ("inet6 fe80::5054:ff:fe10:1/64 and [2001:db8::1]:22", "inet6 address-1/64 and [address-2]:22"),
        ("0C:42:A1:00:11:22 enx0c42a1001122", "mac-1 enxmac-2"),
        ("Linux node0 6.12.1-amd64 #1", "Linux host-1 6.12.1-amd64 #1"),
        ("/users/grace/x and /home/grace", "/users/user-1/x and /home/user-1"),
        *((same, same) for same in ("0000:17:00.0", "12:30:45.123+00:00", "std::sort 6.12.122", "dut: DMAR")),
    ],
)
def test_names_and_addresses_are_replaced_and_nothing_else(tmp_path, given, expected):
    with CampaignWriter(tmp_path) as campaign:
        campaign.add_boot(Boot(asked={}, software={}, testbed={"dut": {"name": "ada.cs.example.edu"}}))
    assert Anonymiser([campaign]).text(given) == expected


SCRIPT = """\
%variables
SIZE={1,2}
%script@dut
echo "on $(uname -n), ${dut:0:ip} ${dut:0:mac}"
echo RESULT-WIDGETS $SIZE
%include parts/more.npf
"""


@pytest.mark.slow
def test_a_real_campaign_is_repeated_from_its_bundle_and_can_be_anonymous(tmp_path):
    def run(folder, *arguments):
        command = [*hosts.IOMMULAB, *arguments, "--no-report"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True, timeout=300)
        return Results(folder / "results")

    write(tmp_path / "own/parts/more.npf", "%script@generator autokill=false\ntrue\n")
    script = write(tmp_path / "own/mine.npf", SCRIPT)
    with hosts.lab() as lab:
        inventory = json.loads(lab.inventory.read_text())
        for host in inventory["dut"]["hosts"].values():
            host |= {"ansible_become_password": "sesame1", "iommulab_power_cycle": "bmc on sesame2"}
        secret = write(lab.inventory.with_name("secret.json"), json.dumps(inventory))
        arguments = ["run", script, "-i", secret, "--repetitions=1", "--set=SIZE=3,4"]
        first = run(tmp_path, *arguments)
        run(tmp_path, *arguments)
        plain = contents(pack(tmp_path / "plain.zip", tmp_path / "results"))
        zipfile.ZipFile(tmp_path / "plain.zip").extractall(tmp_path / "reader")
        ((place, command),) = re.findall(r"  (repeat/\S+):  iommulab (.*)", plain["README.txt"].decode())
        folder = tmp_path / "reader" / place
        second = run(folder, *shlex.split(command.replace("inventory.yml", str(lab.inventory))))
    assert sorted(second.table.point) == sorted(first.table.point)
    assert sorted(second.table.widgets) == [3, 4]
    assert b"sesame" not in b"".join(plain.values())

    hidden = pack(tmp_path / "anonymous.zip", tmp_path / "results", options=["--anonymous"])
    (boot,) = first.boots.values()
    named = [socket.gethostname(), "dut0", "generator0", "198.18.0.1", boot.hosts["dut"]["mac"]]
    for name in named:
        word = re.compile(rf"\b{re.escape(name)}\b".encode())
        texts = {
            file: content for file, content in contents(hidden).items() if not file.endswith((".png", ".pdf"))
        }
        assert any(map(word.search, plain.values())), name
        assert [file for file, content in texts.items() if word.search(content + file.encode())] == [], name
    (command,) = first.campaigns[0].commands()
    hashes = {command.id, *command.files.values()}
    hashes.update(*(first.table[name] for name in ("point", "script", "testbed_id", "kernel_id")))
    everything = b"".join(file.encode() + content for file, content in contents(hidden).items())
    assert [digest for digest in hashes if digest.encode() in everything] == []
    assert (
        Results(hidden).table.point.nunique(),
        b"RESULT-WIDGETS" in contents(hidden)["repeat/campaign-1/1/mine.npf"],
    ) == (2, True)
    assert b"sweep-mine" in contents(hidden)["report/index.html"]
    assert sorted(Results(hidden).table.widgets) == [3, 4]
