"""Runs one QEMU guest, with its keys, its disk and its monitor."""

import asyncio
import re
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from qemu.qmp import QMPClient, QMPError

from iommulab.hosts.guest_access import PARAMETERS, GuestAccess, crash_lines, run_in
from iommulab.model.architectures import Architecture
from iommulab.support import processes, text
from iommulab.support.errors import LabError
from iommulab.testbeds.qemu.counters import Counters
from iommulab.testbeds.qemu.simulation import Simulation

_CONTROL_MAC = "52:54:00:00:00:01"
_CONSOLE_LINES = 200
_ENDING_SECONDS = 2  # QEMU drops its connections before it exits
_BOOT_SECONDS = 240


class Guest:
    """A guest whose disk is an overlay that lasts for the run, so what Ansible installs survives a reboot."""

    def __init__(
        self,
        role: str,
        name: str,
        folder: Path,
        image: Path,
        emulator: Path,
        architecture: Architecture,
        simulation: Simulation,
    ) -> None:
        """Takes the folders of the image and of our QEMU."""
        self._role, self._folder, self._architecture = role, folder, architecture
        self._emulator = emulator
        self.simulation = simulation  # from the next start on
        self._devices: dict[str, str] = {}  # of this boot
        self._qemu: subprocess.Popen[bytes] | None = None
        self._access = GuestAccess(role, name, folder, _CONTROL_MAC)
        self.endpoint, self._connection = self._access.endpoint, self._access.connection
        (folder / "image").symlink_to(image)
        run_in(
            folder, "qemu-img", "create", "-f", "qcow2", "-F", "raw", "-b", str(image / "root.img"), "disk"
        )

    @property
    def counters(self) -> Counters:
        return Counters(self._folder / "counters", self.simulation.mhz(self._role))

    def is_up(self) -> bool:
        return self._qemu is not None and self._qemu.poll() is None and self._connection.is_open()

    def start(
        self,
        machine: Sequence[str],
        kernel: Path,
        parameters: Sequence[str],
        link: int,
        xen: Sequence[str] = (),
    ) -> None:
        """Powers on with the given machine, and the kernel in that folder. `connect` waits for the boot.

        With `xen`, the image's kernel is dom0 to its Xen, which gets those parameters.
        """
        self.stop()
        self._devices.clear()
        parameters = [*self._architecture.clock_parameters(self.counters.clock_mhz), *parameters]
        # fmt: off
        argv = [
            str(self._emulator / "qemu"), "-L", str(self._emulator), "-name", f"iommulab-{self._role}",
            "-nodefaults", "-display", "none", "-no-reboot",
            *self.simulation.clock(self._role, self.counters.file.name),
            "-serial", "file:console", "-qmp", f"unix:{self._folder / 'monitor'},server=on,wait=off",
            # Both virtio devices bypass the IOMMU, so only the test device is translated.
            "-drive", "file=disk,format=qcow2,if=virtio,cache=unsafe",
            *self._loading(kernel, ["root=/dev/vda", "rw", *PARAMETERS, *parameters], xen),
            *machine,
            # restrict: the guest reaches nothing. Port 0: any free one, so two runs cannot collide.
            "-netdev", "user,id=control,restrict=on,ipv6=off,hostfwd=tcp:127.0.0.1:0-:22",
            "-device", f"virtio-net-pci,netdev=control,mac={_CONTROL_MAC},romfile=",
        ]
        # fmt: on
        for name, file in self._access.given.items():
            argv += ["-fw_cfg", f"name=opt/iommulab/{name},file={file.name}"]
        (self._folder / "console").write_text("")
        with (self._folder / "qemu.log").open("wb") as log:
            self._qemu = processes.start_tethered(
                argv, cwd=self._folder, pass_fds=[link], stdout=log, stderr=log
            )

    def connect(self) -> None:
        qemu = self._qemu
        assert qemu

        def listening() -> bool:
            return "Server listening on" in self._printed("console")

        processes.poll(lambda: listening() or qemu.poll() is not None, _BOOT_SECONDS, period=0.1)
        if not listening():
            cause = self._complaints()
            self.stop()
            raise LabError(f"{self.endpoint.name} did not boot: {cause}")
        forward = re.search(r"HOST_FORWARD\]\s+\d+\s+127\.0\.0\.1\s+(\d+)", self.monitor("info usernet"))
        if not forward:
            raise LabError(f"QEMU does not say which port leads to {self.endpoint.name}")
        self._access.connect(f"Hostname 127.0.0.1\nPort {forward[1]}")

    def last_words(self) -> str:
        """Says why QEMU ended, and nothing while it runs."""
        if not self._qemu:
            return ""
        try:
            status = self._qemu.wait(_ENDING_SECONDS)
        except subprocess.TimeoutExpired:
            return ""
        return f"the QEMU of {self.endpoint.name} ended with status {status}: {self._complaints()}"

    def console(self) -> str:
        return "\n".join(self._printed("console").splitlines()[-_CONSOLE_LINES:]) if self._qemu else ""

    def _complaints(self) -> str:
        console = self._printed("console")
        log = "\n".join([*crash_lines(console), self._printed("qemu.log")])
        return text.last_lines(log if log.strip() else console, 5)

    def _printed(self, name: str) -> str:
        return text.printed((self._folder / name).read_bytes())

    def monitor(self, *commands: str) -> str:
        """Runs commands in QEMU's human monitor."""
        return "".join(self.ask("human-monitor-command", {"command-line": command}) for command in commands)

    def ask(self, command: str, arguments: Mapping[str, object] | None = None) -> Any:
        """Sends a QMP command, and returns QEMU's answer."""
        return self.ask_each(command, [arguments])[0]

    def ask_each(self, command: str, arguments: Sequence[Mapping[str, object] | None]) -> list[Any]:
        async def converse() -> list[object]:
            client = QMPClient()
            await client.connect(str(self._folder / "monitor"))
            try:
                return [await client.execute(command, each) for each in arguments]
            finally:
                await client.disconnect()

        try:
            return asyncio.run(asyncio.wait_for(converse(), 30))
        except (QMPError, OSError, EOFError) as error:
            raise LabError(f"the QEMU monitor of {self.endpoint.name} does not answer: {error}") from None

    def find_device(self, kind: str) -> str:
        """Gives the path of a device of that kind in QEMU's tree of objects, or nothing."""
        if kind not in self._devices:
            places = ("/machine/peripheral-anon", "/machine/unattached")
            listed = ((place, child) for place in places for child in self.ask("qom-list", {"path": place}))
            paths = (
                f"{place}/{child['name']}" for place, child in listed if child["type"] == f"child<{kind}>"
            )
            self._devices[kind] = next(paths, "")
        return self._devices[kind]

    def flush_disk(self) -> None:
        if self.is_up():
            with suppress(LabError):
                self.endpoint.run("sync", timeout=20)

    def stop(self) -> None:
        self._connection.close()
        if self._qemu and self._qemu.poll() is None:
            # SIGTERM lets QEMU write out the overlay's tables.
            self._qemu.terminate()
            with suppress(subprocess.TimeoutExpired):
                self._qemu.wait(10)
        processes.stop(self._qemu)
        self._qemu = None

    def _loading(self, kernel: Path, parameters: Sequence[str], xen: Sequence[str]) -> list[str]:
        if xen:
            # The modules' paths must hold no blank, and commas part them.
            line = " ".join([*parameters, "console=hvc0"]).replace(",", ",,")
            modules = f"image/vmlinuz {line},image/initrd.img"
            return ["-kernel", "image/xen", "-append", " ".join([*xen, "console=com1"]), "-initrd", modules]
        files, words = ["-kernel", str(kernel / "vmlinuz")], [*parameters]
        if (kernel / "initrd.img").exists():
            files += ["-initrd", str(kernel / "initrd.img")]
        if (kernel / "modules.img").exists():
            escaped = str(kernel / "modules.img").replace(",", ",,")
            files += ["-drive", f"file={escaped},format=raw,if=virtio,readonly=on"]
            words.append("iommulab_modules=/dev/vdb")
        return [*files, "-append", " ".join([*words, f"console={self._architecture.serial_console}"])]
