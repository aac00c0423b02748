"""Has NPF run one point, once."""

import functools
import multiprocessing.dummy
import multiprocessing.pool  # NPF uses it without importing it
import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from npf.repo.repository import Repository
from npf.tests.build import Build

from iommulab.model.execution import Edge, Execution
from iommulab.npf import loading, parts, patches, python_sections, sending
from iommulab.npf.executor import TEST_FOLDER, OpenSshExecutor
from iommulab.npf.messages import Execute, Target
from iommulab.npf.point_run import SAMPLING, PointRun
from iommulab.support import credentials, text


@functools.cache
def _build() -> Any:
    """Makes the build that NPF demands. `local` is its name for no repository."""
    return Build(Repository("local", loading.options()), "local")


def _node(role: str, target: Target, run: PointRun, file_targets: list[Target]) -> Any:
    return patches.host_with_executor(role, OpenSshExecutor(role, target, run, file_targets), target.nic)


def _deadline_seconds(test: Any, request: Execute) -> float | None:
    scripts = parts.scripts(test)
    timeouts = [float(script.params.get("timeout", test.config["timeout"])) for script in scripts]
    if min(timeouts) < 0:
        return None
    delay = max(float(script.delay()) for script in scripts)
    return max(timeouts) + delay + float(request.variables.get("DURATION", 0))


def _with_sent_files(request: Execute, loaded: loading.Loaded) -> Execute:
    """Sends the script's files, and moves its scripts one folder below them, as under NPF."""
    if request.init:
        sending.send(loaded.sent, loaded.hosts, request.targets)
    patches.point_at_parent_folder(loaded.test, sending.FOLDER_NAMES)
    below = {
        role: replace(target, folder=f"{target.folder}/{TEST_FOLDER}")
        for role, target in request.targets.items()
    }
    return replace(request, targets=below)


def _of_imports(test: Any) -> dict[str, Any]:
    """Gives the imported modules' own variables, which NPF would leave out of their %require."""
    return {
        name: value for module in test.imports for name, value in parts.static_values(module.test).items()
    }


def execute(request: Execute, pause: Callable[[Edge], None]) -> Execution:
    loaded = loading.read(request.script)
    test = loaded.test
    if loaded.sent:
        request = _with_sent_files(request, loaded)
    secrets = credentials.from_environment(request.script.secrets)
    samplers = (
        0 if request.init else sum(f"EVENT {SAMPLING}" in script.content for script in parts.scripts(test))
    )
    deadline = _deadline_seconds(test, request)
    run = PointRun(deadline, request.clock, pause if request.pauses else None, secrets, samplers)
    try:
        roles = {role: _node(role, target, run, [target]) for role, target in request.targets.items()}
        # Without a role, a script runs on the DUT, never on the controller, and a file goes to both hosts.
        roles["default"] = _node("dut", request.targets["dut"], run, list(request.targets.values()))
        patches.set_hosts(roles | {theirs: roles[ours] for theirs, ours in loaded.hosts.items()})
        patches.replace_event_bus(run)

        variables = loading.with_late_variables(test, request.variables)
        if not request.init and not test.test_require(_of_imports(test) | variables, _build())[0]:
            refusal = run.execution.outputs[-1]
            run.execution.unmet_requirement = text.last_lines(refusal.stdout + refusal.stderr)
            return run.execution
        test.execute(
            _build(),
            None,
            variables,
            allowed_types={"init"} if request.init else {"script", "exit"},
            m=multiprocessing.dummy.Manager(),  # threads, which spares a process for each point
            test_folder=TEST_FOLDER,
            v_internals={},
        )
        if (loaded.pyexits or hasattr(test, "pypost")) and not request.init and not run.execution.failure:
            python_sections.pyexit(loaded.pyexits, run.execution, variables, loading.summed_results(test))
        return run.execution
    finally:
        run.close()
        os.chdir(loading.work_folder())
