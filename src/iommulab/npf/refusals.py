"""Refuses what NPF would accept in a script and then ignore, get wrong, or expand until memory is full."""

import math
import re
from typing import Any

from npf.models.variables.HeadVariable import HeadVariable
from npf.models.variables.RangeVariable import RangeVariable
from npf.tests.sections import SectionVariable

from iommulab.instruments.variables.known import APPLIED
from iommulab.npf.parts import Sources, by_name, parts, scripts
from iommulab.support import values
from iommulab.support.errors import InputError, is_misspelt, unknown

_PARAMETERS = ("autokill", "critical", "delay", "deps", "name", "nokill", "sudo", "timeout", "waitfor")
_IN_PLACE_OF = {
    "result_regex": "print RESULT-NAME VALUE in a script, with sed if need be",
    "result_append": "use result_add, or give each value a time: TIME-RESULT-NAME VALUE",
}
MOST_POINTS = 100_000


def own_variables(test: Any) -> dict[str, Any]:
    """Gives the script's variables as they were before its includes replaced them."""
    return by_name(SectionVariable().build(test.variables.content, test))


def overruled_variables(test: Any) -> set[str]:
    """Names the script's variables to which an include gives another value. Such scripts do run."""
    includes = [part.test for part in test.imports if part.is_include]
    included = {
        name: variable for part in includes for name, variable in by_name(part.variables.vlist).items()
    }
    of_script = own_variables(test) if included else {}
    return {
        name
        for name in of_script.keys() & included.keys()
        if of_script[name].count() > 1 or of_script[name].makeValues() != included[name].makeValues()
    }


def check_spelling(test: Any, declared: set[str], sources: Sources) -> None:
    """Refuses a misspelt variable: a sweep over VARAINT would measure one variant under several names."""
    sections = (
        section for part in parts(test) for section in (*part.scripts, *part.files, *part.late_variables)
    )
    used = " ".join(f"{section.content} {getattr(section, 'params', '')}" for section in sections)
    for name in sorted(declared):
        if name.upper() not in APPLIED and name not in used and is_misspelt(name, APPLIED):
            raise unknown("variable", name, APPLIED, sources.place_of_variable(name))


def check_supported(test: Any, sources: Sources) -> None:
    for key, remedy in _IN_PLACE_OF.items():
        if not test.config.vlist[key].is_default:
            raise InputError(f"{sources.place_of_variable(key)}: {key} is not supported; {remedy}")
    for part in parts(test):
        for section in (*part.get_pyexits(), *filter(None, [getattr(part, "pypost", None)])):
            _check_python(section.content, sources)
    # Nobody can mend a slip in one of NPF's own modules.
    for script in (script for part in parts(test) if not sources.is_of_npf(part) for script in part.scripts):
        _check_parameters({"timeout": test.config["timeout"], **script.params}, sources)


def check_something_runs(test: Any, sources: Sources) -> None:
    if not any(script.type == "script" for script in scripts(test)):
        behind = (re.match(r"%(\S+):(script|import|include)\b", line) for _, line in sources.lines)
        if tags := ", ".join(dict.fromkeys(found[1] for found in behind if found)):
            place = sources.place(r"^%\S+:(script|import|include)\b")
            raise InputError(f"{place}: every %script is behind a tag; choose with --tags among {tags}")
        raise InputError(f"{sources.script}: there is no %script section to run")


def _check_python(program: str, sources: Sources) -> None:
    """Refuses a Python section with a syntax error now, and not after each run of a night."""
    try:
        compile(program, "section", "exec")
    except SyntaxError as error:
        place = sources.place(re.escape((error.text or "%py").strip()))
        raise InputError(f"{place}: Python cannot read this line: {error.msg}") from None


def _check_parameters(parameters: dict[str, object], sources: Sources) -> None:
    for name, value in parameters.items():
        if is_misspelt(name, _PARAMETERS, 0.7):
            raise unknown("parameter", name, _PARAMETERS, sources.place_of_variable(name))
        try:
            if name in ("delay", "timeout") and not math.isfinite(float(str(value))):
                raise ValueError
            if name in ("autokill", "nokill", "sudo"):
                values.switch(value)
        except ValueError:
            wanted = "a number of seconds" if name in ("delay", "timeout") else "on or off"
            place = sources.place(rf"\b{name}={re.escape(str(value))}")
            raise InputError(f"{place}: {name} is '{value}': it must be {wanted}") from None


class RangeError(ValueError):
    def __init__(self, name: str, message: str) -> None:
        super().__init__(message)
        self.name = name


def count_points(section: Any) -> int:
    """Raises ValueError past the limit, and for a range that never reaches its end."""
    for outer in section.vlist.values():
        for variable in getattr(outer, "vlist", {"": outer}).values():
            if isinstance(variable, RangeVariable):
                _check_range(variable)
    # HEAD has one value, and fails when it is asked.
    count: int = math.prod(
        variable.count() for variable in section.vlist.values() if not isinstance(variable, HeadVariable)
    )
    if count > MOST_POINTS:
        raise ValueError(f"the sweep has {count:,} points; the limit is {MOST_POINTS:,}")
    return count


def _check_range(variable: Any) -> None:
    if variable.step == "":
        step = max(1, round((variable.b - variable.a) / 10))
        raise RangeError(
            variable.name,
            f"the range of {variable.name} has no step, so NPF would fill it from a file of its own; "
            f"write one, as in [{variable.a}-{variable.b}#{step}]",
        )
    if variable.step <= (1 if variable.log else 0) or (variable.log and variable.a < 0):
        raise RangeError(
            variable.name, f"the range of {variable.name} is impossible: it never reaches {variable.b}"
        )
    steps = (
        math.log(max(variable.b, 1) / (variable.a or 1), variable.step)
        if variable.log
        else (variable.b - variable.a) / variable.step
    )
    if steps > MOST_POINTS:
        raise RangeError(
            variable.name,
            f"the sweep has {steps + 1:,.0f} values of {variable.name}; the limit is {MOST_POINTS:,}",
        )
