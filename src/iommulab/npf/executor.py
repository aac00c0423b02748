"""Runs NPF's scripts on a host over OpenSSH, and records their output and exit status."""

import os
import selectors
import shlex
import subprocess
import time
from collections.abc import Callable
from typing import Any

from iommulab.hosts.ssh import SSH_FAILED
from iommulab.hosts.workspace import MARK
from iommulab.model.execution import Output
from iommulab.npf.messages import Target
from iommulab.npf.point_run import PointRun, Stream
from iommulab.support import credentials, shell_files, text, values

MOST_OUTPUT_BYTES = 8 << 20
TEST_FOLDER = "point"
_GRACE_SECONDS = 10
_SIDE_SCRIPT_SECONDS = 60
_OWN_STATUS = "\x1e"  # see supervise.sh


class OpenSshExecutor:
    """Runs scripts on one host, through the methods that NPF calls on its own executors."""

    def __init__(self, role: str, target: Target, run: PointRun, file_targets: list[Target]) -> None:
        self.path = target.folder
        self._role, self._target, self._run, self._file_targets = role, target, run, file_targets

    def writeFile(self, filename: str, folder: str, content: str, sudo: bool = False) -> bool:  # noqa: N802
        for target in self._file_targets:
            place = shlex.quote(target.folder)
            target.endpoint.run(f"cd {place} && printf %s {shlex.quote(content)} >{shlex.quote(filename)}")
        return True

    def exec(self, cmd: str, **settings: Any) -> tuple[int, str, str, int]:
        # NPF would run %exit one folder below the point's other scripts and files.
        cmd = cmd.removeprefix(f"mkdir -p {TEST_FOLDER} && cd {TEST_FOLDER};\n")
        is_main_script = settings.get("event") is not None
        is_requirement = not is_main_script and "event" in settings
        # NPF passes sudo=false on as a string, which is true.
        root = values.switch(settings.get("sudo", False))
        title = settings.get("title") or ("require" if is_requirement else "exit")
        output = Output(self._role, "script" if title.endswith("]") else title, cmd.strip())
        self._run.execution.outputs.append(output)
        supervised = self._supervised(cmd)
        run, began = self._run, self._run.clock()

        def must_end() -> bool:
            if not is_main_script:
                # %require and %exit run before and after the rest, and %exit after a failure too.
                if late := run.clock() - began > _SIDE_SCRIPT_SECONDS:
                    run.fail(f"%{output.name} on {self._role} timed out after {_SIDE_SCRIPT_SECONDS} s")
                return late
            return bool(run.execution.failure) if settings.get("nokill") else run.is_terminated()

        with self._target.endpoint.start(supervised, root) as process:
            self._follow(process, output, must_end)
        is_lost = output.exit_status == SSH_FAILED and _OWN_STATUS not in output.stderr
        output.stderr = output.stderr.removesuffix(_OWN_STATUS)
        if is_lost:
            self._run.fail(f"lost the SSH connection to {self._role}: {text.last_lines(output.stderr)}")
        elif output.exit_status and not is_requirement:
            cause = text.last_lines(credentials.hide_known(output.stderr or output.stdout))
            self._run.fail(f"{output.name} on {self._role} exited with status {output.exit_status}: {cause}")
        # NPF is given no output, since it would only misread it.
        return 1, "", "", output.exit_status or 0

    def _supervised(self, command: str) -> str:
        """Wraps a command in supervise.sh. Secrets travel on standard input, and not as arguments."""
        exports = [f"export {name}={shlex.quote(value)}" for name, value in self._run.secrets.items()]
        cpus = self._target.cpus or ""
        call = shell_files.call(__file__, "supervise.sh", self.path, MARK, cpus, command)
        return "\n".join([*exports, call])

    def _follow(self, process: subprocess.Popen[bytes], output: Output, must_end: Callable[[], bool]) -> None:
        assert process.stdin and process.stdout and process.stderr
        stdout, stderr = Stream(), Stream()
        ended_at = None
        with selectors.DefaultSelector() as selector:
            selector.register(process.stdout, selectors.EVENT_READ, stdout)
            selector.register(process.stderr, selectors.EVENT_READ, stderr)
            selector.register(self._run.end_signal, selectors.EVENT_READ)
            while any(key.data for key in selector.get_map().values()):
                if ended_at is None and must_end():
                    ended_at = time.monotonic()
                    process.stdin.close()
                elif ended_at is not None and time.monotonic() - ended_at > _GRACE_SECONDS:
                    process.kill()
                    break
                for key, _ in selector.select(0.02):
                    if key.fd == self._run.end_signal or not (chunk := os.read(key.fd, 1 << 16)):
                        selector.unregister(key.fd)
                    elif key.data.size < MOST_OUTPUT_BYTES:
                        for event in key.data.add(chunk, self._run.clock()):
                            self._run.post(event)
                    else:
                        self._run.fail(
                            f"{output.name} on {self._role} printed over {MOST_OUTPUT_BYTES >> 20} MiB"
                        )
        status = process.wait()
        output.exit_status = status if ended_at is None else None
        output.stdout, output.stderr = stdout.text(), stderr.text()
        self._run.streams.append((output, stdout, stderr))
