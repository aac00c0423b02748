"""Has NPF expand a script into its points."""

import re
from collections.abc import Sequence
from typing import Any

from iommulab.instruments.variables.known import APPLIED
from iommulab.model.scales import REPETITIONS, check_runs
from iommulab.npf import loading, notes, parts, refusals, roles, spelling
from iommulab.npf.messages import Describe, Description
from iommulab.npf.parts import Sources
from iommulab.support import text, values
from iommulab.support.errors import InputError


def describe(request: Describe) -> Description:
    script = request.script
    loaded = loading.read(script)
    test, sources = loaded.test, loaded.sources
    for part in parts.parts(test):
        for name in script.secrets:
            part.variables.vlist.pop(name, None)  # or NPF would put the declared value in its place
    declared = set(parts.by_name(test.variables.vlist))
    yielded = _let_defaults_yield(test, sources)
    used = {name for part in parts.parts(test) for name in parts.names_used(part)}
    settable = declared | {name for name in used if name.isupper()} | _of_imports(test)
    for name, listed in script.overrides:
        if name in settable or name in APPLIED:
            test.variables.override(name, list(listed))
    refusals.check_spelling(test, declared, sources)
    repetitions = _repetitions(test, sources)
    points = _points(test, sources, request, request.repetitions or repetitions or REPETITIONS[script.scale])
    if points:
        with loading.explained(sources):
            loading.with_late_variables(test, points[0])  # now, and not on the first boot
            completed = (loading.with_late_variables(test, point) for point in points)
            roles.check_unreached(loaded.lacking, completed, sources)
    swept = [name for name in declared if any(point.get(name) != points[0].get(name) for point in points)]
    in_force = declared | set(dict(script.overrides))
    of_dependencies = (
        f"{sources.place(f'deps=.*{re.escape(dependency.name)}')}: "
        f"iommulab does not build deps={dependency.name}; {dependency.remedy}"
        for dependency in loaded.dependencies
        if not dependency.package
    )
    renamed = sorted((role, host) for role, host in loaded.hosts.items() if role != host)
    sent = [(file.role, str(file.name), file.content) for file in loaded.sent]
    imported = [(module.get_role(), module.params) for module in test.imports if not module.is_include]
    has_init = any(part.init_files for part in parts.parts(test)) or any(
        section.type == "init" for section in parts.scripts(test)
    )
    return Description(
        digest=_digest(test, renamed, loaded.pyexits, sent, imported),
        declared=frozenset(declared),
        points=points,
        repetitions=repetitions,
        has_init=has_init or bool(loaded.sent),
        summed_results=loading.summed_results(test),
        overruled=frozenset(refusals.overruled_variables(test).difference(dict(script.overrides), yielded)),
        uses_link=roles.uses_link(test, loaded.hosts),
        settable=frozenset(settable),
        tags=frozenset(notes.tags_in(sources)),
        packages=frozenset(dependency.package for dependency in loaded.dependencies if dependency.package),
        has_pypost=hasattr(test, "pypost"),
        has_shipped_parts=any(map(sources.is_shipped, parts.parts(test))),
        workload=_workload(test, sources),
        notes=(*notes.of(test, sources, sorted(swept), in_force), *of_dependencies),
        files=tuple(sources.originals.values()),
    )


def _workload(test: Any, sources: Sources) -> str:
    files = (
        sources.original_of(part) for part in parts.parts(test) if part.scripts and sources.is_shipped(part)
    )
    return " and ".join(file.stem for file in files if file.parent.name == "workloads")


def _let_defaults_yield(test: Any, sources: Sources) -> set[str]:
    """Lets the script's variables win over those that a shipped include sets with ?=, unlike NPF."""
    defaults = {
        name
        for included in test.imports
        if sources.is_shipped(included.test)
        for name in re.findall(r"(\w+)\?=", included.test.variables.content)
        if name not in included.params
    }
    of_script = refusals.own_variables(test) if defaults else {}
    for name in defaults & of_script.keys():
        if any(name in getattr(group, "vlist", ()) for group in test.variables.vlist.values()):
            test.variables.vlist.pop(name, None)  # it is swept together with others
        else:
            test.variables.vlist[name] = of_script[name]
    return defaults


def _of_imports(test: Any) -> set[str]:
    return {name for included in test.imports for name in parts.by_name(included.test.variables.vlist)}


def _repetitions(test: Any, sources: Sources) -> int | None:
    if test.config.vlist["n_runs"].is_default:
        return None
    try:
        return values.whole_number(1, 10_000)(test.config["n_runs"])
    except ValueError as error:
        raise InputError(f"{sources.place_of_variable('n_runs')}: n_runs is impossible: {error}") from None


def _points(test: Any, sources: Sources, request: Describe, repetitions: int) -> list[dict[str, Any]]:
    with loading.explained(sources):
        check_runs(request.runs_before + repetitions * refusals.count_points(test.variables))
        return [
            {name: spelling.stored(name, value) for name, value in point.items()}
            for point in test.variables.expand()
        ]


def _digest(test: Any, *further: Sequence[object]) -> str:
    """Hashes all that a script runs, for its points' identity. What is empty in `further` does not count."""
    sections = [
        [section.name, section.content.strip()]
        + [getattr(section, key, None) for key in ("type", "_role", "params", "filename", "jinja")]
        for part in parts.parts(test)
        for section in (
            *part.scripts,
            *part.files,
            *part.init_files,
            *part.late_variables,
            *part.requirements,
        )
    ]
    settings = [str(test.config[key]) for key in ("autokill", "nokill", "result_add")]
    return text.digest(sections, settings, *filter(None, further))
