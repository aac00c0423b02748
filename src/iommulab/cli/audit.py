import dataclasses
import socket
import subprocess
import textwrap
from argparse import Namespace
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from iommulab.cli import output
from iommulab.hosts.audit import machine, verdict
from iommulab.hosts.audit.verdict import Audit
from iommulab.support import processes, text
from iommulab.support.errors import LabError

_PATIENCE_SECONDS = 60


def main(options: Namespace) -> int:
    with processes.scratch_folder() as scratch, ThreadPoolExecutor(16) as pool:
        shells = _shells(options.inventory, scratch) if options.inventory else {socket.gethostname(): ["sh"]}
        looks = {host: pool.submit(_look, shell) for host, shell in shells.items()}
    audits = []
    for host, look in looks.items():
        try:
            audits.append(verdict.of(host, machine.parse(look.result())))
        except LabError as error:
            output.remark(f"iommulab: cannot audit {host}: {error}")
    if options.json:
        output.print_json(list(map(dataclasses.asdict, audits)))
    else:
        for index, audit in enumerate(audits):
            _print(audit, "\n" if index else "")
    return int(len(audits) < len(looks))


def _shells(inventory: Path, scratch: Path) -> dict[str, list[str]]:
    """Gives the command that starts a shell on each host."""
    from iommulab.testbeds.inventory import loading  # an audit of this machine needs no Ansible
    from iommulab.testbeds.servers.server import Server

    return {
        host.name: Server(host, scratch).endpoint.command_line("sh", "-o", "ConnectTimeout=20")
        for host in loading.every_host(inventory)
    }


def _look(shell: Sequence[str]) -> str:
    try:
        done = subprocess.run(
            shell,
            input=machine.script().encode(),
            capture_output=True,
            timeout=_PATIENCE_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise LabError(f"no answer in {_PATIENCE_SECONDS} s") from None
    if done.returncode:
        raise LabError(text.last_lines(text.printed(done.stderr)))
    return text.printed(done.stdout)


def _print(audit: Audit, gap: str) -> None:
    iommu = f"{audit.iommu}'s IOMMU" if audit.iommu else "no IOMMU in use"
    output.answer(f"{gap}{audit.host} (Linux {audit.kernel}, {audit.architecture}, {iommu})\n{audit.answer}")
    if audit.devices:
        output.answer("")
        rows = [
            (
                device.address,
                " ".join(device.names),
                device.driver or "none",
                device.group or "none",
                device.mode,
            )
            for device in audit.devices
        ]
        output.print_table([("device", "names", "driver", "group", "mode"), *rows])
    reaches = {device.mode: device.reach for device in audit.devices}
    _section("What a device can reach:", [f"{mode}: {reach}." for mode, reach in reaches.items()])
    noted = defaultdict(list)
    for device in audit.devices:
        for note in device.notes:
            noted[note].append(device.address)
    _section(
        "Of note:",
        [*audit.findings, *(f"{', '.join(addresses)}: {note}" for note, addresses in noted.items())],
    )
    _section(
        "Boot parameters for each mode:", [f"{mode}: {words}" for mode, words in audit.parameters.items()]
    )
    _section("Only root can see:", audit.unseen)


def _section(heading: str, sentences: Sequence[str]) -> None:
    if sentences:
        lines = (
            textwrap.fill(sentence, 100, initial_indent="- ", subsequent_indent="  ")
            for sentence in sentences
        )
        output.answer("\n".join(["", heading, *lines]))
