"""What `compare` takes A and B for."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path

from iommulab.cli import results as folders
from iommulab.support import paths
from iommulab.support.errors import InputError, unknown
from iommulab_analysis.comparison.pairing import Side
from iommulab_analysis.results import Results
from iommulab_analysis.store import bundles
from iommulab_analysis.store.campaigns import REFERENCE, campaigns_in, is_campaign


def resolve(words: Sequence[str], given: Sequence[Path], is_gate: bool) -> list[Side]:
    """Finds the runs that each word means. A gate judges the shipped reference only where it is named."""
    places = given or [paths.DEFAULT_RESULTS]

    @functools.cache
    def load(campaign: Path | None) -> Results:
        if not campaign and is_gate:
            _check_for_own_runs(places)
        return Results(campaign or folders.locate_all(given))

    return [_side(word, places, load) for word in words]


def _check_for_own_runs(places: Sequence[Path]) -> None:
    for place in places:
        if not _holds_a_campaign(place) and not folders.has_own_runs(place):
            raise InputError(f"{place} holds no runs of yours, so no regression could show; see --results")


def _side(word: str, places: Sequence[Path], load: Callable[[Path | None], Results]) -> Side:
    parts = [word] if _folder_of(Path(word)) else [part.strip() for part in word.split(",")]
    campaigns = {part: found for part in parts if (found := _campaign(part, places))}
    if len(campaigns) > 1:
        raise InputError(f"'{word}' names two campaigns")
    results, fixed = load(next(iter(campaigns.values()), None)), {}
    stored = {
        name: set(results.table[name].dropna()) for name in ("VARIANT", "KERNEL") if name in results.table
    }
    for part in parts:
        meanings = [name for name, values in stored.items() if part in values]
        if len(meanings) > 1 or (meanings and part in campaigns):
            choices = [f"{name}={part}" for name in meanings]
            if part in campaigns:
                choices.append(str(campaigns[part]))
            raise InputError(f"'{part}' has two meanings; write {' or '.join(choices)}")
        if part in campaigns:
            continue
        if not meanings and "=" not in part:
            names = {campaign.name for campaign in results.campaigns}.union(*stored.values())
            raise unknown("stored kernel, variant or campaign", part, names)
        name, value = (meanings[0], part) if meanings else part.split("=", 1)
        fixed[name] = folders.stored_value(results, name, value)
    return Side(word, results, fixed)


def _campaign(part: str, given: Sequence[Path]) -> Path | None:
    """Finds a campaign by its path or its name. One in a bundle has the path BUNDLE/NAME."""
    if not part:
        return None
    paths_given = [Path(part), *(folder / part for folder in given)]
    paths_given += [folder for folder in given if folder.resolve().name == part]
    found = {folder: path for path in paths_given if (folder := _folder_of(path))}
    if len(found) > 1:
        choices = (str(path.absolute()) for path in found.values())
        raise InputError(f"'{part}' has two meanings; write {' or '.join(choices)}")
    return next(iter(found), paths.shipped(f"results/{REFERENCE}").resolve() if part == REFERENCE else None)


def _folder_of(path: Path) -> Path | None:
    if bundles.is_bundle(path.parent):
        return next(
            (campaign.folder for campaign in campaigns_in(path.parent) if campaign.name == path.name), None
        )
    return path.resolve() if _holds_a_campaign(path) else None


def _holds_a_campaign(path: Path) -> bool:
    return is_campaign(path) or bundles.is_bundle(path)
