"""A plan's summary, on one screen."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from iommulab.cli import output
from iommulab.support import text
from iommulab_analysis.catalogue.ledger import PAPERS

_MOST_LISTED = 6  # experiments, and reasons
_WIDTH = 100
_OTHERS = "others"


def show(summary: dict[str, Any], with_details: bool, with_boots: bool) -> None:
    _total(summary)
    if by_cores := summary["seconds_by_cores"]:
        others = " and ".join(f"{text.duration(seconds)} on {cores}" for cores, seconds in by_cores.items())
        _say(f"That is with {_counted(len(summary['pairs']), 'pair')} at once. It would take {others} cores.")
    if summary["runs_left_out"]:
        _say(f"The deadline leaves out {summary['runs_left_out']} runs.")
    if kinds := summary["rehearsal"]["kinds"]:
        tried_after = text.duration(summary["rehearsal"]["seconds"])
        _say(f"A rehearsal comes first, and has tried its {len(kinds)} kinds of step after {tried_after}.")
    print()
    if with_details or len(summary["experiments"]) <= _MOST_LISTED:
        _experiments(summary)
    else:
        _papers(summary)
    print()
    _results(summary, with_details)
    _obstacles(summary, with_details)
    if len(summary["pairs"]) > 1 and (with_details or not summary["seconds_by_cores"]):
        for pair in summary["pairs"]:
            _say(f"{pair['name']}, if the pairs are identical: {', '.join(pair['experiments']) or 'spare'}")
    if with_boots:
        print()
        _boots(summary)


def show_rehearsal(summary: dict[str, Any], with_boots: bool) -> None:
    _total(summary)
    _say(f"It tries {', '.join(summary['rehearsal']['kinds']) or 'nothing'}.")
    if with_boots:
        print()
        _boots(summary)


def _say(sentence: str) -> None:
    output.answer(textwrap.fill(sentence, _WIDTH, subsequent_indent="  ", break_on_hyphens=False))


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _total(summary: dict[str, Any]) -> None:
    _say(
        f"{summary['testbed']}, {summary['scale']} scale: about {text.duration(summary['seconds'])} for "
        f"{_counted(summary['runs'], 'run')}, with {_counted(summary['reboots'], 'reboot')} of the machine, "
        "when none is stored yet."
    )
    if summary["builds"]:
        builds = "; ".join(summary["builds"])
        _say(f"About {text.duration(summary['build_seconds'])} of that go to builds: {builds}.")
    if summary["learnt_from_runs"]:
        _say(f"The times are learnt from {summary['learnt_from_runs']} stored runs of this testbed.")


def _experiments(summary: dict[str, Any]) -> None:
    rows = [
        (
            experiment["name"],
            experiment["points"],
            experiment["runs"],
            text.duration(experiment["seconds"]),
            " ".join(f"{name}={','.join(map(str, values))}" for name, values in experiment["sweep"].items()),
        )
        for experiment in summary["experiments"]
    ]
    output.print_table([("experiment", "points", "runs", "time", "sweep"), *rows])


def _paper_of(name: str) -> str:
    """Names the paper of an experiment, a figure or a claim."""
    return next((paper for paper in PAPERS if name.startswith((f"{paper}/", f"{paper}-"))), _OTHERS)


def _papers(summary: dict[str, Any]) -> None:
    def count(paper: str, kind: str) -> str:
        groups = (summary[key] for key in (kind, f"{kind}_left_out", f"{kind}_impossible"))
        complete, *others = (sum(_paper_of(name) == paper for name in names) for names in groups)
        return f"{complete} of {complete + sum(others)}" if complete or any(others) else ""

    rows = []
    for paper in (*PAPERS, _OTHERS):
        if of_paper := [
            experiment for experiment in summary["experiments"] if _paper_of(experiment["name"]) == paper
        ]:
            seconds, runs = (sum(experiment[key] for experiment in of_paper) for key in ("seconds", "runs"))
            rows.append(
                (paper, text.duration(seconds), runs, count(paper, "figures"), count(paper, "claims"))
            )
    output.print_table([("paper", "time", "runs", "figures", "claims"), *rows])


def _results(summary: dict[str, Any], with_details: bool) -> None:
    for kind in ("figures", "claims"):
        for heading, names in (("Complete", summary[kind]), ("Left out", summary[f"{kind}_left_out"])):
            if names:
                _say(f"{heading} {kind} ({len(names)}): {_listed(names, with_details)}")
    if summary["claims"] and summary["assumptions"]:
        _say(summary["assumptions"])


def _listed(names: Iterable[str], is_whole: bool, most: int = _MOST_LISTED) -> str:
    listed = list(names)
    if is_whole or len(listed) <= most:
        return ", ".join(listed)
    return f"{', '.join(listed[: most - 1])} and {len(listed) - most + 1} more"


def _obstacles(summary: dict[str, Any], with_details: bool) -> None:
    by_reason = defaultdict(list)
    for name, reason in (summary["figures_impossible"] | summary["claims_impossible"]).items():
        by_reason[reason].append(name)
    for point in summary["not_measurable"]:
        if with_details or point["reason"] not in by_reason or len(summary["experiments"]) <= _MOST_LISTED:
            by_reason[point["reason"]].append(f"{point['experiment']} {point['point']}")
    reasons = sorted(by_reason, key=lambda reason: -len(by_reason[reason]))
    for reason in reasons if with_details else reasons[:_MOST_LISTED]:
        _say(f"Not measurable, since {reason}: {_listed(by_reason[reason], with_details, 2)}")
    if not with_details and len(summary["experiments"]) > _MOST_LISTED:
        _say("--details lists every experiment, figure, claim and reason, and --boots every boot.")


def _boots(summary: dict[str, Any]) -> None:
    rows = [
        (
            boot["round"],
            boot["label"],
            boot["kernel"],
            boot["runs"],
            "switch" if boot["switched"] else "boot",
            text.duration(boot["done_after_seconds"]),
            " ".join(boot["experiments"]),
        )
        for boot in summary["boots"]
    ]
    output.print_table([("round", "variant", "kernel", "runs", "by", "done after", "experiments"), *rows])
