"""Has NPF parse and expand a script."""

import argparse
import functools
import os
import re
from pathlib import Path
from typing import Any

import npf.cmdline
import npf.parsing
import yaml
from npf.models.variables.variable import Variable
from npf.tests.sections import SectionConfig
from npf.tests.test import Test

from iommulab.model.roles import ROLES
from iommulab.model.scales import REPETITIONS, check_runs, tags
from iommulab.npf import refusals, sizes, staging
from iommulab.npf.messages import Describe, Description, Script
from iommulab.npf.refusals import parts
from iommulab.support import paths, text, values
from iommulab.support.errors import InputError, unknown
from iommulab.variables.known import APPLIED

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
)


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
    sizes.guard_expansion()
    return parsed


def work_folder() -> Path:
    return Path(options().experiment_folder)


def work_in(folder: Path) -> None:
    """NPF writes a point's files there, so two workers cannot share one."""
    options().experiment_folder = options().cwd = str(folder)
    os.chdir(folder)


@functools.cache
def load(script: Script) -> Any:
    """NPF's Test for a script. It is read once, so editing the file does not change a campaign under way."""
    originals = staging.stage(script.path, work_folder() / text.digest(repr(script)))
    try:
        test = Test(str(next(iter(originals))), options(), tags=[*tags(script.scale), *script.tags])
    except Exception as error:
        raise _refusal(error, script.path, originals) from None
    refusals.check_sections(test, script.path)
    for part in parts(test):
        for requirement in part.requirements:
            _place(requirement, script.path)
    return test


def _refusal(error: Exception, path: Path, originals: dict[Path, Path]) -> InputError:
    """NPF's complaint about a copy, as one about the original."""
    message = " ".join(str(error).split()).replace("An exception occured while parsing ", "")
    if key := re.search(r"Unknown variable (\S+)$", message):
        return unknown("%config key", key[1], SectionConfig().vlist, text.place(path, key[1]))
    if section := re.search(r"at line (\d+): Unknown section line '(?:\S*:)?([\w-]+)", message):
        original = next((o for copy, o in originals.items() if message.startswith(str(copy))), path)
        if section[2] not in _SECTIONS:
            return unknown("section", section[2], _SECTIONS, f"{original}:{int(section[1]) + 1}")
    # NPF counts lines from 0, and gives the last line for any error in a section's body.
    message = re.sub(
        r" at line (\d+): (?=Unknown section|Bad syntax|Only )",
        lambda match: f":{int(match[1]) + 1}: ",
        message,
    )
    message = re.sub(r" at line \d+:", ":", message)
    for copy, original in originals.items():
        message = message.replace(str(copy), str(original))
    return InputError(message if str(path) in message else f"{path}: {message}")


def _place(requirement: Any, path: Path) -> None:
    """NPF runs a %require on the DUT and takes no role for it, so a comment names another."""
    if named := re.match(r"\s*#@(\S+)", requirement.content):
        if named[1] not in ROLES:
            raise unknown("role", named[1], ROLES, str(path))
        requirement.role = lambda: named[1]


def describe(request: Describe) -> Description:
    script = request.script
    test = load(script)
    declared = set(refusals.by_name(test.variables.vlist))
    for name, listed in script.overrides:
        if name in declared or name in APPLIED:
            test.variables.override(name, list(listed))
    refusals.check_variables(test, declared, script.path)
    try:
        has_own_count = not test.config.vlist["n_runs"].is_default
        repetitions = values.whole_number(1, 10_000)(test.config["n_runs"]) if has_own_count else None
    except ValueError as error:
        raise InputError(f"{text.place(script.path, 'n_runs')}: n_runs is impossible: {error}") from None
    try:
        count = request.repetitions or repetitions or REPETITIONS[script.scale]
        check_runs(request.runs_before + count * sizes.points(test.variables))
        points = [
            # NPF gives a value with a display name as a pair.
            {name: value[0] if isinstance(value, tuple) else value for name, value in point.items()}
            for point in test.variables.expand()
        ]
    except (ArithmeticError, ValueError) as error:
        raise InputError(f"{script.path}: {error}") from None
    added = [str(name).upper() for name in test.config.get_list("result_add")]
    return Description(
        digest=_digest(test),
        declared=frozenset(declared),
        points=points,
        repetitions=repetitions,
        has_init=any(part.init_files or any(s.type == "init" for s in part.scripts) for part in parts(test)),
        summed_results=added in (["TRUE"], ["1"]) or frozenset(added),
        overruled=frozenset(refusals.overruled_variables(test).difference(dict(script.overrides))),
        uses_link=_uses_link(test),
    )


def _uses_link(test: Any) -> bool:
    sections = [s for part in parts(test) for s in (*part.scripts, *part.files, *part.init_files)]
    texts = (s.content for s in (*sections, *(own for part in parts(test) for own in part.requirements)))
    references = (
        found for content in texts for found in re.finditer(Variable.VARIABLE_NICREF_REGEX, content)
    )
    return any(section.get_role() == "generator" for section in sections) or any(
        found["role"] == "generator" or found["type"] != "pci" for found in references
    )


def _first_wording(content: str) -> str:
    """A shipped script that was only reworded keeps its identity, so that stored runs stay its own."""
    without_checks = re.sub(r"(?m)^echo ASKED .*\n", "", content)
    return _rewordings().get(text.digest(content), without_checks)


@functools.cache
def _rewordings() -> dict[str, str]:
    rows = yaml.safe_load(text.read(paths.shipped("npf-scripts/rewordings.yml")))
    return {row["now"]: row["was"] for row in rows}


def _digest(test: Any) -> str:
    sections = [
        [section.name, _first_wording(section.content.strip())]
        + [getattr(section, key, None) for key in ("type", "_role", "params", "filename", "jinja")]
        for part in parts(test)
        for section in (
            *part.scripts,
            *part.files,
            *part.init_files,
            *part.late_variables,
            *part.requirements,
        )
    ]
    return text.digest(sections, [str(test.config[key]) for key in ("autokill", "nokill", "result_add")])
