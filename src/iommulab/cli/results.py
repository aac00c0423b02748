"""Which results a reading command reads."""

from collections.abc import Sequence
from pathlib import Path

from iommulab.cli import output
from iommulab.support import paths
from iommulab.support.errors import InputError, unknown
from iommulab_analysis.results import Results
from iommulab_analysis.store.campaigns import REFERENCE, campaigns_in
from iommulab_analysis.tables import table

DEFAULT_FOLDER = paths.DEFAULT_RESULTS


def locate(given: Path | None) -> Path:
    if given is not None:
        if not campaigns_in(given):
            raise InputError(f"there is no campaign in {given}")
        return given
    if has_own_runs(DEFAULT_FOLDER):
        return DEFAULT_FOLDER
    output.remark(
        f"./{DEFAULT_FOLDER} holds no runs of yours; reading the shipped reference campaign (emulated)"
    )
    return paths.shipped(f"results/{REFERENCE}")


def has_own_runs(folder: Path) -> bool:
    return any(campaign.name != REFERENCE and any(campaign.runs()) for campaign in campaigns_in(folder))


def locate_all(given: Sequence[Path]) -> list[Path]:
    return list(map(locate, given)) or [locate(None)]


def stored_value(results: Results, name: str, word: str) -> object:
    """The value of a variable that the user means by a word."""
    if name not in results.table.attrs["variables"]:
        raise unknown("variable", name, results.table.attrs["variables"])
    by_word = {table.plain(value): value for value in results.table[name].dropna().unique()}
    if word not in by_word:
        raise unknown(f"stored {name}", word, by_word)
    return by_word[word]
