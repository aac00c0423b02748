from argparse import Namespace
from collections import Counter
from datetime import UTC, datetime
from typing import Any

from iommulab.campaign import status
from iommulab.cli import output
from iommulab.support import paths, text
from iommulab.support.errors import InputError
from iommulab_analysis.store.campaigns import REFERENCE, Campaign, campaigns_in_all

_FAILURES_SHOWN = 5
_STATES = {
    "ended": "not running",
    "killed": "not running: it was killed, so run 'iommulab restore' on servers",
}


def main(options: Namespace) -> int:
    folders = options.results or [paths.DEFAULT_RESULTS]
    campaigns = [
        campaign for campaign in campaigns_in_all(folders) if options.results or campaign.name != REFERENCE
    ]
    if not campaigns:
        raise InputError(f"there is no campaign in {' or '.join(map(str, folders))}")
    found = list(map(_summarise, campaigns))
    if options.json:
        output.print_json(found)
    else:
        output.answer("\n\n".join("\n".join(_lines(summary)) for summary in found))
    return 0


def _summarise(campaign: Campaign) -> dict[str, Any]:
    latest = {
        (run.testbed_id, run.experiment, frozenset(run.variables.items()), run.repetition): run
        for run in campaign.summaries()
    }.values()
    counts, published = Counter(run.status for run in latest), status.read(campaign.folder)
    is_running, pairs = published["state"] == "running", published["pairs"].values()
    times = [pair["seconds_left"] for pair in pairs if pair["runs_left"] is not None]
    return {
        "campaign": str(campaign.folder),
        "alive": is_running,
        **published,
        **{name: counts[name] for name in ("ok", "not_measurable", "failed", "withdrawn")},
        "runs_left": sum(pair["runs_left"] or 0 for pair in pairs) if times else None,
        "seconds_left": max(times) if is_running and times else None,
        "failures": [
            {"id": run.id, "experiment": run.experiment, "reason": run.reason}
            for run in latest
            if run.status == "failed"
        ],
    }


def _lines(summary: dict[str, Any]) -> list[str]:
    state = _STATES.get(summary["state"]) or f"running as process {summary['pid']} on {summary['host']}"
    lines = [f"{summary['campaign']}: {state}"]
    counts = f"{summary['ok']} ok, {summary['not_measurable']} not measurable, {summary['failed']} failed"
    counts += f", {summary['withdrawn']} withdrawn" if summary["withdrawn"] else ""
    lines.append(f"  runs: {counts}" + (f", {summary['runs_left']} left" if summary["runs_left"] else ""))
    if summary["alive"]:
        if summary["seconds_left"] is not None:
            lines.append(f"  time left: about {text.duration(summary['seconds_left'])}")
        age = datetime.now(UTC) - datetime.fromisoformat(summary["updated"])
        lines.append(f"  last word: {text.duration(age.total_seconds())} ago")
        for name, pair in summary["pairs"].items():
            of_pair = f" on {name}" if name else ""
            lines.append(f"  now{of_pair}: {pair['doing']}")
            lines += [f"  next{of_pair}: {step}" for step in pair["next"]]
    for failure in summary["failures"][-_FAILURES_SHOWN:]:
        lines.append(
            f"  failed: iommulab show {failure['id']}: {failure['experiment']}: {failure['reason'][:200]}"
        )
    return lines
