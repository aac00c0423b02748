"""Runs commands on hosts, over one multiplexed OpenSSH connection each, or on the controller itself."""

import os
import re
import select
import shlex
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from iommulab.support import processes, shell_files, text
from iommulab.support.errors import LabError

SSH_FAILED = 255

# They come first on the command line, so neither an inventory nor ssh_config can relax them.
_FIXED_OPTIONS = (
    "BatchMode=yes",
    "StrictHostKeyChecking=yes",
    "ControlPersist=no",
    "RequestTTY=no",
    "ServerAliveInterval=10",
    "ServerAliveCountMax=6",
)
_SECTION = "\x1e"
ENVIRONMENT = "export LC_ALL=C PATH=$PATH:/usr/sbin:/sbin"
_PATIENCE_SECONDS = 120
# Both streams end an answer with this. ssh does not keep them in step.
_END = re.compile(rb"\x1f(\d+)\n\Z")


@dataclass(frozen=True)
class Endpoint:
    """Starts commands on one host. Other processes can share its connection."""

    name: str
    destination: str
    options: tuple[str, ...]
    control_path: Path
    is_root: bool = False

    def all_options(self, master: bool = False) -> list[str]:
        fixed = (*_FIXED_OPTIONS, f"ControlPath={self.control_path}")
        flags = [word for option in fixed for word in ("-o", option)]
        return [*flags, "-o", f"ControlMaster={'yes' if master else 'no'}", *self.options]

    def command_line(self, command: str | None, *options: str) -> list[str]:
        """Runs a command on the host, or else its login shell. These options override its own."""
        return ["ssh", *options, *self.all_options(), "--", self.destination, *filter(None, [command])]

    def for_ansible(self) -> dict[str, object]:
        return {
            "ansible_connection": "ssh",
            "ansible_host": self.destination,
            "ansible_ssh_args": shlex.join(self.all_options()),
        }

    def start(self, script: str, root: bool = False) -> subprocess.Popen[bytes]:
        """Starts a bash script. Its standard input stays open.

        The script travels on standard input, so it is never quoted for the user's login shell.
        """
        payload = script.encode()
        command = "bash -c " + shlex.quote(f'LC_ALL=C read -r -N {len(payload)} script && eval "$script"')
        if root and not self.is_root:
            command = f"sudo -n {command}"
        pipe = subprocess.PIPE
        process = subprocess.Popen(
            self.command_line(command),
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            bufsize=0,
            start_new_session=True,
        )
        send(process, payload)
        return process

    def run(self, script: str, root: bool = False, timeout: float = 120) -> str:
        """Runs a script that must succeed, and returns its output."""
        with self.start(f"{ENVIRONMENT}\n{script}", root) as process:
            try:
                output, errors = process.communicate(timeout=timeout)
            except subprocess.TimeoutExpired:
                raise LabError(f"{self.name} gave no answer in {timeout:.0f} s") from None
            finally:
                process.kill()
        if process.returncode:
            raise self.failure(process.returncode, errors or output)
        return text.printed(output)

    def log_in(self, command: str | None = None) -> int:
        """Runs the login shell or one command on the user's terminal, and returns its exit status."""
        return subprocess.run(self.command_line(command, "-o", "RequestTTY=auto"), check=False).returncode

    def failure(self, status: int, said: bytes) -> LabError:
        lost = "lost the SSH connection to " if status == SSH_FAILED else ""
        return LabError(f"{lost}{self.name}: {text.last_lines(text.printed(said))}")

    def answers(self) -> bool:
        try:
            self.run("true", timeout=20)
        except LabError:
            return False
        return True

    def query(self, commands: Mapping[str, str], root: bool = False, first: str = "") -> dict[str, str]:
        """Runs `first` and then the commands in one round trip, and returns each one's output by name."""
        return answers(self.run(questions(commands, first), root))


def send(process: subprocess.Popen[bytes], payload: bytes) -> None:
    assert process.stdin
    with suppress(BrokenPipeError):  # ssh has ended, and its exit status says why
        process.stdin.write(payload)


def read_line(process: subprocess.Popen[bytes], seconds: float) -> bytes:
    """Reads a started script's next line. It is empty if the script has ended, or is silent for so long."""
    assert process.stdout
    return process.stdout.readline() if select.select([process.stdout], [], [], seconds)[0] else b""


def finish(process: subprocess.Popen[bytes], seconds: float) -> str:
    """Closes a started script's input, waits for it to end or kills it, and returns its standard error."""
    try:
        return text.printed(process.communicate(timeout=seconds)[1])
    except subprocess.TimeoutExpired:
        processes.stop(process)
        return f"no answer in {seconds} s"
    except ValueError:  # its input was closed before
        processes.stop(process)
        return ""


def questions(commands: Mapping[str, str], first: str) -> str:
    steps = [f"printf '{_SECTION}%s\\n' {name}\n{command}" for name, command in commands.items()]
    return "\n".join(["set -e", first, *steps])


def answers(output: str) -> dict[str, str]:
    sections = (section.partition("\n") for section in output.split(_SECTION)[1:])
    return {name: body.strip() for name, _, body in sections}


class Connection:
    """Holds the master connection behind an endpoint."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._master: subprocess.Popen[bytes] | None = None

    def is_open(self) -> bool:
        return self._master is not None and self._master.poll() is None

    def open(self, timeout: float = 60) -> None:
        endpoint = self._endpoint
        self.close()
        log = endpoint.control_path.with_suffix(".log")
        options = [*endpoint.all_options(master=True), "-o", f"ConnectTimeout={timeout:.0f}"]
        with log.open("wb") as errors:
            self._master = processes.start_tethered(
                ["ssh", "-N", *options, "--", endpoint.destination], stdout=errors, stderr=errors
            )
        started = time.monotonic()
        processes.poll(lambda: endpoint.control_path.exists() or not self.is_open(), timeout + 5)
        if not endpoint.control_path.exists():
            self.close()
            raise LabError(
                f"cannot reach {endpoint.name} over SSH after {time.monotonic() - started:.0f} s: "
                f"{text.last_lines(text.printed(log.read_bytes()))}"
            )

    def close(self) -> None:
        processes.stop(self._master)
        self._master = None
        self._endpoint.control_path.unlink(missing_ok=True)


class LocalEndpoint(Endpoint):
    def command_line(self, command: str | None, *options: str) -> list[str]:
        # As with ssh, killing the outer shell only closes the command's input, so its clean-up still runs.
        return ["sh", "-c", f"{command or '${SHELL:-sh}'}\nexit $?"]

    def for_ansible(self) -> dict[str, object]:
        return {"ansible_connection": "local"}


class LocalConnection(Connection):
    def is_open(self) -> bool:
        return True

    def open(self, timeout: float = 60) -> None:
        """Does nothing, since the host is the controller itself."""


class Shell:
    """Keeps a root shell open on a host, which spares each read-back an SSH session and sudo."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint, self.name = endpoint, endpoint.name
        self._process: subprocess.Popen[bytes] | None = None

    def query(self, commands: Mapping[str, str], first: str = "") -> dict[str, str]:
        """Runs commands as `Endpoint.query` does. A shell that has ended is opened again."""
        if not self._process or self._process.poll() is not None:
            self.close()
            server = shell_files.call(__file__, "serve_shell.sh")
            self._process = self.endpoint.start(f"{ENVIRONMENT}\n{server}", root=True)
        try:
            status, output, errors = self._ask(self._process, questions(commands, first).encode())
        except BaseException:
            self.close()  # or the next question would get this one's answer
            raise
        if status:
            raise self.endpoint.failure(status, errors or output)
        return answers(text.printed(output))

    def close(self) -> None:
        if self._process:
            with self._process:
                self._process.kill()
        self._process = None

    def _ask(self, process: subprocess.Popen[bytes], request: bytes) -> tuple[int, bytes, bytes]:
        assert process.stdin and process.stdout and process.stderr
        send(process, b"%d\n%s" % (len(request), request))
        streams = {process.stdout.fileno(): bytearray(), process.stderr.fileno(): bytearray()}
        unfinished, deadline = set(streams), time.monotonic() + _PATIENCE_SECONDS
        while unfinished:
            if not (ready := select.select(unfinished, [], [], max(0, deadline - time.monotonic()))[0]):
                raise LabError(f"{self.name} gave no answer in {_PATIENCE_SECONDS} s")
            for stream in ready:
                chunk = os.read(stream, 1 << 16)
                streams[stream] += chunk
                if not chunk or _END.search(streams[stream][-8:]):
                    unfinished.remove(stream)
        output, errors = (_END.sub(b"", bytes(content)) for content in streams.values())
        ended = _END.search(streams[process.stdout.fileno()])
        return int(ended[1]) if ended else process.wait() or SSH_FAILED, output, errors
