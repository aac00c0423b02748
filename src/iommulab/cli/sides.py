"""What `compare` takes A and B for."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path

from iommulab.cli import results as folders
from iommulab.support import paths
from iommulab.support.errors import InputError, unknown
from iommulab_analysis import bundles
from iommulab_analysis.comparison.pairing import Side
from iommulab_analysis.results import Results
from iommulab_analysis.store import REFERENCE, is_campaign


def resolve(words: Sequence[str], folder: Path | Sequence[Path] | None) -> list[Side]:
    given = [folder] if isinstance(folder, Path) else list(folder or ())
    load = functools.cache(lambda campaign: Results(campaign or folders.locate_all(given)))
    return [_side(word, given or [folders.DEFAULT_FOLDER], load) for word in words]


def _side(word: str, places: Sequence[Path], load: Callable[[Path | None], Results]) -> Side:
    parts = [word] if _holds_a_campaign(Path(word)) else [part.strip() for part in word.split(",")]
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
            names = {own.name for own in results.campaigns}.union(*stored.values())
            raise unknown("stored kernel, variant or campaign", part, names)
        name, value = (meanings[0], part) if meanings else part.split("=", 1)
        fixed[name] = folders.stored_value(results, name, value)
    return Side(word, results, fixed)


def _campaign(part: str, given: Sequence[Path]) -> Path | None:
    inside = sorted({(folder / part).resolve() for folder in given if part and is_campaign(folder / part)})
    if len(inside) > 1:
        raise InputError(f"'{part}' has two meanings; write {' or '.join(map(str, inside))}")
    places = [Path(part), *inside]
    if part == REFERENCE:
        places.append(paths.shipped(f"results/{REFERENCE}"))
    return next((place.resolve() for place in places if part and _holds_a_campaign(place)), None)


def _holds_a_campaign(path: Path) -> bool:
    return is_campaign(path) or bundles.is_bundle(path)
