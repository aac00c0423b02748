"""Which results a reading command reads."""

from collections.abc import Sequence
from pathlib import Path

from iommulab.cli import output
from iommulab.support import paths
from iommulab.support.errors import InputError, unknown
from iommulab_analysis.results import Results
from iommulab_analysis.store.campaigns import REFERENCE, campaigns_in
from iommulab_analysis.tables import table


def locate_all(given: Sequence[Path]) -> list[Path]:
    """Gives the folders that were named, or else the user's results, or else the shipped reference."""
    for folder in given:
        if not campaigns_in(folder):
            raise InputError(f"there is no campaign in {folder}")
    if given or has_own_runs(paths.DEFAULT_RESULTS):
        return list(given) or [paths.DEFAULT_RESULTS]
    output.remark(
        f"./{paths.DEFAULT_RESULTS} holds no runs of yours; reading the shipped reference campaign (emulated)"
    )
    return [paths.shipped(f"results/{REFERENCE}")]


def has_own_runs(folder: Path) -> bool:
    return any(campaign.name != REFERENCE and any(campaign.runs()) for campaign in campaigns_in(folder))


def stored_value(results: Results, name: str, word: str) -> object:
    """Gives the value of a variable that the user means by a word."""
    if name not in results.table.attrs["variables"]:
        raise unknown("variable", name, results.table.attrs["variables"])
    by_word = {table.plain(value): value for value in results.table[name].dropna().unique()}
    if word not in by_word:
        raise unknown(f"stored {name}", word, by_word)
    return by_word[word]
