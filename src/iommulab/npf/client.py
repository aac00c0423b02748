"""Starts the NPF worker, and sends it the controller's requests."""

import socket
import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from multiprocessing.connection import Connection
from multiprocessing.reduction import send_handle
from pathlib import Path
from typing import Any

from iommulab.model.execution import Edge, Execution
from iommulab.npf.messages import Describe, Description, Execute, Fork, Postprocess, Script
from iommulab.support import processes, text
from iommulab.support.errors import LabError


class Npf:
    """One long-lived worker, for all of a pair's runs."""

    def __init__(self, scratch: Path, origin: "Npf | None" = None) -> None:
        """Starts the worker. With an `origin`, it forks that one, which is quick, and cannot outlive it."""
        folder = scratch / "npf"
        folder.mkdir()
        self._log = scratch / "npf.log"
        self._worker: subprocess.Popen[bytes] | None = None
        ours, theirs = socket.socketpair()
        self._pipe = Connection(ours.detach())
        with theirs, self._log.open("wb") as log:
            if origin:
                origin._ask(Fork(folder, self._log), theirs)
            else:
                self._worker = processes.start_tethered(
                    [sys.executable, "-X", "utf8", "-m", "iommulab.npf.worker", str(theirs.fileno())],
                    cwd=folder,
                    pass_fds=[theirs.fileno()],
                    stdout=log,
                    stderr=log,
                )

    def describe(self, script: Script, repetitions: int | None = None, runs_before: int = 0) -> Description:
        description: Description = self._ask(Describe(script, repetitions, runs_before))
        return description

    def execute(self, request: Execute, at_edge: Callable[[Edge], None] | None = None) -> Execution:
        """Runs a point once. `at_edge` is called at each end of the load, while the point waits."""
        reply, failure = self._ask(replace(request, pauses=at_edge is not None)), None
        while isinstance(reply, Edge) and at_edge:
            try:
                at_edge(reply)
            except LabError as error:
                failure = error  # the worker must finish the point all the same
            reply = self._ask(None)
        if failure:
            raise failure
        execution: Execution = reply
        return execution

    def postprocess(self, request: Postprocess) -> list[dict[str, list[float]]]:
        results: list[dict[str, list[float]]] = self._ask(request)
        return results

    def close(self) -> None:
        self._pipe.close()
        processes.stop(self._worker)

    def _ask(
        self, request: Describe | Execute | Fork | Postprocess | None, enclosed: socket.socket | None = None
    ) -> Any:
        try:
            self._pipe.send(request)
            if enclosed:
                send_handle(self._pipe, enclosed.fileno(), None)
            reply = self._pipe.recv()
        except (EOFError, OSError):
            last_words = text.last_lines(text.printed(self._log.read_bytes()))
            raise WorkerLostError(f"the NPF worker ended: {last_words}") from None
        if isinstance(reply, LabError):
            raise reply
        return reply


class WorkerLostError(OSError):
    """The worker has died. It is no LabError, so that it ends the campaign and not only the run."""
