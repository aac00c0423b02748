"""Runs the user's Python: %pyexit over a run's results, and %pypost over all of an experiment's."""

import contextlib
import io
import math
import statistics
import traceback
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from npf.models.dataset import Run

from iommulab.model.execution import Execution, NamedResults, Output
from iommulab.npf.messages import Postprocess
from iommulab.parsers import result_lines
from iommulab.support.errors import LabError


def pyexit(
    programs: Sequence[str], execution: Execution, variables: Mapping[str, Any], summed: frozenset[str] | bool
) -> None:
    """Runs the %pyexit programs. As under NPF, an error keeps what has been computed so far."""
    named = result_lines.read(execution.printed(), summed)
    timed = named.by_time()
    scope = {**variables, "RESULTS": named.values, "TIME_RESULTS": timed.setdefault("time", {})}
    scope |= {"NS_RESULTS": timed, "KIND_RESULTS": timed}
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed):
        execution.pyexit_failure = next(filter(None, (_run(program, scope) for program in programs)), "")
    numbers = {str(name): _number(value) for name, value in scope["RESULTS"].items()}
    if strange := next((name for name, value in numbers.items() if value is None), None):
        execution.pyexit_failure = execution.pyexit_failure or f"RESULTS['{strange}'] is no finite number"
    execution.results = NamedResults.of_times(
        {name: value for name, value in numbers.items() if value is not None}, timed
    )
    if programs:  # what they print is not standard output, since NPF reads no RESULT line there either
        execution.outputs.append(
            Output("controller", "pyexit", "\n".join(programs), "", printed.getvalue(), [], 0)
        )


def pypost(program: str, request: Postprocess) -> list[dict[str, list[float]]]:
    """Runs a %pypost program, and returns each point's results afterwards."""
    runs = [Run(dict(variables)) for variables, _ in request.points]
    results = dict(zip(runs, (dict(of_point) for _, of_point in request.points), strict=True))

    def common_divide(first: Sequence[float], second: Sequence[float]) -> Any:
        return np.array(
            [
                dividend / divisor if divisor else math.nan
                for dividend, divisor in zip(first, second, strict=False)
            ]
        )

    def results_divide(name: str, first: str, second: str) -> None:
        for of_point in results.values():
            if first in of_point and second in of_point:
                of_point[name] = common_divide(of_point[first], of_point[second])

    scope = {"ALL_RESULTS": results, "common_divide": common_divide, "results_divide": results_divide}
    if failure := _run(program, scope):
        raise LabError(f"{request.script.path}: %pypost failed: {failure}")
    try:
        return [
            {str(name): np.array(values, dtype=float).ravel().tolist() for name, values in of_point.items()}
            for of_point in (results.get(run, {}) for run in runs)
        ]
    except (TypeError, ValueError, AttributeError) as error:
        raise LabError(f"{request.script.path}: %pypost left a result that is no number: {error}") from None


def _run(program: str, scope: dict[str, Any]) -> str:
    """Returns what went wrong, if anything did."""
    try:
        exec(compile(program, "section", "exec"), scope)
    except SystemExit as leaving:
        return f"it exited with {leaving.code}" if leaving.code else ""
    except Exception as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == "section"
        ]
        where = f" in '{program.splitlines()[lines[-1] - 1].strip()}'" if lines and lines[-1] else ""
        return f"{type(error).__name__}: {error}{where}"
    return ""


def _number(value: Any) -> float | None:
    """Turns a result into a finite number, or None. A list is several samples, and gives their mean."""
    try:
        number = statistics.fmean(np.array(value, dtype=float).ravel())
    except (TypeError, ValueError):
        return None
    return number if math.isfinite(number) else None
