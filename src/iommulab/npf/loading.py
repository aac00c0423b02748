"""Has NPF parse a script."""

import argparse
import contextlib
import functools
import io
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import npf.cmdline
import npf.parsing
from npf.tests.sections import SectionConfig
from npf.tests.test import Test

from iommulab.model.scales import tags
from iommulab.npf import dependencies, parts, patches, refusals, roles, sending, spelling, staging
from iommulab.npf.messages import Script
from iommulab.npf.parts import Sources
from iommulab.support import text
from iommulab.support.errors import InputError, unknown

_SECTIONS = (
    "info",
    "config",
    "variables",
    "late_variables",
    "include",
    "require",
    "file",
    "init-file",
    "init",
    "script",
    "exit",
    "import",
    "sendfile",
    "pyexit",
    "pypost",
)


@dataclass(frozen=True)
class Loaded:
    test: Any  # NPF's
    sources: Sources
    hosts: dict[str, str]  # ours, for each of the script's roles
    dependencies: list[dependencies.Dependency]
    sent: list[sending.Sent]
    pyexits: list[str]
    lacking: list[roles.Lacking]


@functools.cache
def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    npf.cmdline.add_verbosity_options(parser)
    npf.cmdline.add_building_options(parser)
    npf.cmdline.add_testing_options(parser, regression=False)
    npf.cmdline.add_graph_options(parser)
    here = str(Path.cwd())
    folders = ["--experiment-folder", here, "--build-folder", here]
    parsed = parser.parse_args(["--quiet", "--no-conntest", "--rand-env", "0", *folders])
    npf.parsing.initialize(parsed)
    patches.check_before_expanding(refusals.count_points)
    patches.keep_spelling(spelling.Word, spelling.read_one, spelling.read_list)
    return parsed


def work_folder() -> Path:
    return Path(options().experiment_folder)


def work_in(folder: Path) -> None:
    """Moves NPF to a folder of its own. It writes a point's files there, so workers cannot share one."""
    options().experiment_folder = options().cwd = str(folder)
    os.chdir(folder)


@functools.cache
def read(script: Script) -> Loaded:
    """Parses and checks a script, only once, so that editing it does not change a campaign under way."""
    chosen = [*tags(script.scale), *script.tags]
    originals = staging.stage(
        script.path, work_folder() / text.digest(repr(script)), chosen, script.user_folder
    )
    sources = Sources(originals, tuple(chosen))
    roles.leave_references(sources)
    with explained(sources):
        test = Test(str(next(iter(originals))), options(), tags=chosen)
    refusals.check_something_runs(test, sources)
    refusals.check_supported(test, sources)
    hosts = roles.resolve(test, dict(script.roles), sources)
    return Loaded(
        test,
        sources,
        hosts,
        dependencies.take_over(test, script.path.parent),
        sending.find(test, sources, script.user_folder),
        patches.take_pyexits(parts.parts(test)),
        roles.take_lacking(test, sources),
    )


def with_late_variables(test: Any, point: Mapping[str, Any]) -> dict[str, Any]:
    """Adds the late variables of the script and its includes to a point. NPF adds those of an import."""
    variables = spelling.as_declared(test, point)
    for part in (test, *(included.test for included in test.imports if included.is_include)):
        for late_variables in part.get_late_variables():
            variables.update(late_variables.execute(variables, part))
    return variables


def summed_results(test: Any) -> frozenset[str] | bool:
    added = [str(name).upper() for name in test.config.get_list("result_add")]
    return added in (["TRUE"], ["1"]) or frozenset(added)


@contextlib.contextmanager
def explained(sources: Sources) -> Iterator[None]:
    """Turns whatever NPF raises into a message with a place."""
    printed = io.StringIO()
    try:
        with contextlib.redirect_stdout(printed):
            yield
    except InputError:
        raise
    except Exception as error:
        raise _refusal(error, printed.getvalue(), sources) from None


def _refusal(error: Exception, printed: str, sources: Sources) -> InputError:
    """Rewords NPF's complaint about a copy as one about the original file."""
    cause = error
    while isinstance(cause.__cause__, Exception):
        cause = cause.__cause__
    message = " ".join(str(cause).split())
    if isinstance(cause, refusals.RangeError):
        return InputError(f"{sources.place_of_variable(cause.name)}: {message}")
    if key := re.fullmatch(r"Unknown variable (\S+)", message):
        return unknown("%config key", key[1], SectionConfig().vlist, sources.place_of_variable(key[1]))
    if line := re.search(r"^Error parsing line (.*)", printed, re.MULTILINE):
        place = sources.place(f"{re.escape(line[1])}$")
        if isinstance(cause, ValueError) and "limit" in message:
            return InputError(f"{place}: {message}")
        return InputError(
            f"{place}: NPF cannot read '{line[1]}'; write NAME=VALUE, NAME={{A,B}}, NAME=[1-8] or "
            "NAME={A:label,B:label}, with only those variables in it that are set above"
        )
    place = str(sources.script)
    # NPF counts lines from 0, and gives the last line for any error in a section's body.
    found = re.search(
        r"parsing (.*) at line (\d+):\s(Unknown section|Bad syntax|Only |Variables val)", str(error)
    )
    if found:
        place = f"{sources.originals.get(Path(found[1]).resolve(), sources.script)}:{int(found[2]) + 1}"
    if section := re.match(r"Unknown section line '(?:\S*:)?([\w-]+)", message):
        if section[1] not in _SECTIONS:
            return unknown("section", section[1], _SECTIONS, place)
        return InputError(f"{place}: NPF cannot read this heading; write %{section[1]}@ROLE NAME=VALUE ..")
    if message.startswith(("Modules cannot", "Imports cannot")):
        place = sources.place(r"^%\S*(import|include)\b")
    is_worded = type(cause) in (Exception, ValueError, AssertionError, OverflowError)
    return InputError(f"{place}: {message if is_worded else f'NPF cannot read it ({cause!r})'}")
