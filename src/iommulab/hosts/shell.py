"""A root shell that stays open on a host. It spares each read-back an SSH session and sudo."""

import os
import re
import select
import subprocess
import time
from collections.abc import Mapping

from iommulab.hosts import ssh
from iommulab.support import shell_files, text
from iommulab.support.errors import LabError

_PATIENCE_SECONDS = 120
# Both streams end an answer with this. ssh does not keep them in step.
_END = re.compile(rb"\x1f(\d+)\n\Z")


class Shell:
    def __init__(self, endpoint: ssh.Endpoint) -> None:
        self.endpoint, self.name = endpoint, endpoint.name
        self._process: subprocess.Popen[bytes] | None = None

    def query(self, commands: Mapping[str, str], first: str = "") -> dict[str, str]:
        """As `Endpoint.query`. A shell that has ended is opened again."""
        if not self._process or self._process.poll() is not None:
            self.close()
            server = shell_files.call(__file__, "serve_shell.sh")
            self._process = self.endpoint.start(f"{ssh.ENVIRONMENT}\n{server}", root=True)
        try:
            status, output, errors = self._ask(self._process, ssh.questions(commands, first).encode())
        except BaseException:
            self.close()  # or the next question would get this one's answer
            raise
        if status:
            raise self.endpoint.failure(status, errors or output)
        return ssh.answers(text.printed(output))

    def close(self) -> None:
        if self._process:
            with self._process:
                self._process.kill()
        self._process = None

    def _ask(self, process: subprocess.Popen[bytes], request: bytes) -> tuple[int, bytes, bytes]:
        assert process.stdin and process.stdout and process.stderr
        ssh.send(process, b"%d\n%s" % (len(request), request))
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
        return int(ended[1]) if ended else process.wait() or ssh.SSH_FAILED, output, errors
