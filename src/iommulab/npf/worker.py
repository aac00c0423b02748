"""Hosts NPF in a process of its own, and answers requests until its parent hangs up."""

import functools
import sys
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle

from iommulab.model.execution import Edge
from iommulab.npf import patches
from iommulab.npf.messages import Describe, Fork, Postprocess
from iommulab.support import processes
from iommulab.support.errors import LabError


def _pause(pipe: Connection, edge: Edge) -> None:
    pipe.send(edge)
    pipe.recv()


def serve(pipe: Connection) -> None:
    patches.leave_out_unused()
    from iommulab.npf import describing, execution, loading, python_sections

    while True:
        try:
            request = pipe.recv()
        except EOFError:
            return
        try:
            if isinstance(request, Describe):
                pipe.send(describing.describe(request))
            elif isinstance(request, Postprocess):
                pipe.send(python_sections.pypost(loading.read(request.script).test.pypost.content, request))
            elif isinstance(request, Fork):
                forked_pipe = Connection(recv_handle(pipe))
                if processes.fork_tethered(request.log):
                    forked_pipe.close()
                    pipe.send(None)
                else:
                    pipe.close()
                    pipe = forked_pipe
                    loading.work_in(request.folder)
            else:
                pipe.send(execution.execute(request, functools.partial(_pause, pipe)))
        except LabError as error:
            pipe.send(error)
        except (Exception, SystemExit) as error:
            pipe.send(LabError(f"NPF failed: {type(error).__name__}: {error}"))


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])))
