"""Lays out a bundle's files: the campaigns, and what it takes to repeat them."""

import dataclasses
import gzip
import json
import re
import shlex
import shutil
from collections.abc import Callable, Iterable, Sequence
from importlib import metadata
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from iommulab.campaign import reporting
from iommulab.campaign.sharing.anonymity import Anonymiser
from iommulab.support import processes
from iommulab_analysis.store import bundles, files
from iommulab_analysis.store.campaigns import Campaign
from iommulab_analysis.store.records import FORMAT_VERSION, Command

_README = """\
This bundle holds results of iommulab {version}. {report}

To draw them again, or to add them to your own, give any reading command --results and this file.

To repeat a campaign, go to each of its folders below, put your hosts in inventory.yml, and run the command.
Passwords, keys, kernels of the authors' own and files that a script sends are not included.
"""


def write(campaigns: Sequence[Campaign], out: Path, is_anonymous: bool, has_report: bool) -> dict[str, int]:
    """Writes a bundle, and returns the number of runs under each campaign's name in it."""
    with processes.scratch_folder() as scratch:
        folder = scratch / "bundle"
        packer = Packer(folder, Anonymiser(campaigns) if is_anonymous else None)
        for campaign in campaigns:
            packer.add(campaign)
        packer.explain(has_report)
        if has_report:
            # From the copies, so that it holds no more than they do.
            reporting.write([copy.folder for copy in packer.campaigns], folder / "report")
        with files.replacing(out) as partial:
            shutil.copyfile(shutil.make_archive(str(folder), "zip", folder), partial)
        return {copy.name: sum(1 for _ in copy.timings()) for copy in packer.campaigns}


class Packer:
    def __init__(self, folder: Path, anonymiser: Anonymiser | None) -> None:
        self._folder, self._anonymiser = folder, anonymiser
        self._clean: Callable[[Any], Any] = anonymiser.value if anonymiser else lambda value: value
        self.campaigns: list[Campaign] = []  # the copies

    def add(self, campaign: Campaign) -> None:
        target = self._folder / bundles.RESULTS / self._free_name(campaign.name)
        (target / "raw").mkdir(parents=True)
        (target / "campaign.json").write_text(json.dumps({"format": FORMAT_VERSION}))
        self._write_records(target / "runs.jsonl", campaign.runs())
        self._write_records(target / "boots.jsonl", campaign.boots())
        self._write_records(target / "commands.jsonl", campaign.commands())
        for run in campaign.summaries():
            if raw := campaign.raw(run.id):
                content = json.dumps(self._clean(raw)).encode()
                (target / "raw" / f"{run.id}.json.gz").write_bytes(gzip.compress(content, 6, mtime=0))
        (target / "scripts").mkdir()
        for script in campaign.folder.glob("scripts/[0-9a-f]*"):
            words = script.read_text("latin-1")  # which gives back every byte as it was
            (target / "scripts" / self._clean(script.name)).write_text(
                self._clean(words), "latin-1", newline=""
            )
        self.campaigns.append(Campaign(target))

    def explain(self, has_report: bool) -> None:
        report = "Open report/index.html to read them." if has_report else ""
        lines = [_README.format(version=metadata.version("iommulab"), report=report)]
        for campaign in self.campaigns:
            lines += [f"{campaign.name}, measured by iommulab at {_commits(campaign)}"]
            commands = list(campaign.commands())
            for number, command in enumerate(commands, 1):
                place = Path("repeat", campaign.name, str(number))
                _lay_out(campaign, command, self._folder / place)
                words = ["iommulab", "run", "-i", "inventory.yml", *command.arguments]
                lines += [f"  {place}:  {shlex.join(words)}"]
            if not commands:
                lines += ["  Its commands were not recorded. 'iommulab export' lists its points."]
        (self._folder / "README.txt").write_text("\n".join([*lines, ""]), "utf-8", "replace")

    def _free_name(self, name: str) -> str:
        name = self._anonymiser.stand_in("campaign", name) if self._anonymiser else name
        name = re.sub(r"[^\w.+@-]+", "-", name, flags=re.ASCII).lstrip(".+@-")[:150] or "campaign"
        while name in {campaign.name for campaign in self.campaigns}:
            name += "+"
        return name

    def _write_records(self, path: Path, records: Iterable[Any]) -> None:
        with path.open("w") as file:
            for record in records:
                print(json.dumps(self._clean(dataclasses.asdict(record)), separators=(",", ":")), file=file)


def _commits(campaign: Campaign) -> str:
    found = (boot.software.get("commit") or boot.software.get("iommulab") for boot in campaign.boots())
    return ", ".join(map(str, dict.fromkeys(found))) or "no boot"


def _lay_out(campaign: Campaign, command: Command, folder: Path) -> None:
    folder.mkdir(parents=True)
    inventory = {group: {"hosts": hosts} for group, hosts in command.inventory.items()}
    (folder / "inventory.yml").write_text(yaml.safe_dump(inventory))
    stored = {file.name: file for file in campaign.folder.glob("scripts/*")}
    for place, name in command.files.items():
        # The record may have come in a stranger's bundle.
        if name in stored and _stays_inside(PurePosixPath(place).parts):
            (folder / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(stored[name], folder / place)


def _stays_inside(parts: Sequence[str]) -> bool:
    return bool(parts) and not parts[0].startswith("/") and ".." not in parts
