"""One look for each variant, in every figure.

Colours are from Okabe and Ito's, and Tol's, colour-blind-safe sets.
"""

from typing import NamedTuple


class Look(NamedTuple):
    colour: str
    marker: str


_VARIANTS = {
    "off": Look("#0072B2", "o"),
    "passthrough": Look("#009E73", "D"),
    "strict": Look("#CC79A7", "^"),
    "lazy": Look("#D55E00", "s"),
    "hugepage": Look("#009E73", "P"),
    "nextfit": Look("#999933", "v"),
    "persistent": Look("#DDCC77", "o"),
    "rbtree-strict": Look("#000000", "^"),
    "eiovar-strict": Look("#E69F00", "v"),
    "rbtree-deferred": Look("#888888", "s"),
    "eiovar-deferred": Look("#56B4E9", "D"),
    "eiovar-percpu": Look("#332288", "d"),
    "identity-strict": Look("#117733", "<"),
    "identity-percpu": Look("#117733", "p"),
    "kmalloc-strict": Look("#882255", ">"),
    "kmalloc-percpu": Look("#882255", "X"),
    # Mainline's two modes, with counters.
    "magazine-strict": Look("#CC79A7", "^"),
    "magazine-percpu": Look("#D55E00", "s"),
    "shared": Look("#44AA99", "h"),
    "async": Look("#88CCEE", "*"),
    "optimistic": Look("#AA4499", "P"),
    "hugepool": Look("#225555", "X"),
    "batched": Look("#EE8866", "v"),
    "untrusted": Look("#6699CC", "<"),
    "shadow": Look("#663333", "D"),
    "bounce": Look("#BBCC33", ">"),
}
_SETTINGS = {
    "native": Look("#000000", "o"),
    "samecore": Look("#E69F00", "s"),
    "sidecore": Look("#56B4E9", "D"),
    "sidecore, sleeping": Look("#0072B2", "v"),
    "sidecore, far": Look("#009E73", "^"),
    "sidecore, far, sleeping": Look("#117733", "<"),
    "the sidecore's useful work": Look("#0072B2", "v"),
}
# The parts of a stacked bar, from the bottom.
PARTS = ("#332288", "#88CCEE", "#882255", "#DDCC77", "#44AA99", "#117733", "#BBBBBB")
_OTHER = Look("#555555", "X")

# Series of one variant differ by line, and by whether their markers are filled.
DASHES = ((), (4, 2), (1, 1.5), (5, 1.5, 1, 1.5), (8, 2), (3, 1, 1, 1, 1, 1))
PANEL_INCHES = (4.6, 3.5)


def look(variant: str) -> Look:
    """The look of a variant or of a setting."""
    return (_VARIANTS | _SETTINGS).get(variant, _OTHER)


def numbered(index: int) -> Look:
    """For series that differ by something other than the variant."""
    looks = zip(("#000000", "#E69F00", "#56B4E9", "#CC79A7", "#0072B2", "#009E73"), "osD^vP", strict=True)
    return Look(*list(looks)[index % 6])


def variant_order(variant: str) -> tuple[int, str]:
    known = [*_VARIANTS, *_SETTINGS]
    return (known.index(variant) if variant in known else len(known), variant)
