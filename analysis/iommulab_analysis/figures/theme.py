"""Sets our look, which holds only while one of our figures is drawn."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import matplotlib as mpl
import seaborn as sns

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

# The widths of a paper's column and of its page, in inches.
ONE_COLUMN, TWO_COLUMNS = 3.33, 7.0


@functools.cache
def parameters() -> dict[str, Any]:
    return {
        **sns.axes_style("whitegrid"),
        **sns.plotting_context("paper"),
        **dict.fromkeys(("font.size", "axes.labelsize", "axes.titlesize"), 8),
        **dict.fromkeys(("xtick.labelsize", "ytick.labelsize", "legend.fontsize"), 7),
        "font.family": "DejaVu Sans",
        "pdf.fonttype": 42,  # embeds TrueType, which publishers ask for
        "text.parse_math": False,  # names from inventories are never TeX
        "text.usetex": False,
        "savefig.bbox": None,  # which would change the width
        "axes.formatter.limits": (-5, 9),
        "grid.color": "#e6e6e6",
        "legend.frameon": False,
    }


def themed(draw: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    @functools.wraps(draw)
    def within_theme(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        with mpl.rc_context(parameters()):
            return draw(*arguments, **options)

    return within_theme
