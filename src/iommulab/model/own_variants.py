"""The user's own variants, from `--variants FILE`. docs/your-design.md describes a row."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import yaml

from iommulab.model import variants
from iommulab.model.variants import Catalogue, Variant
from iommulab.support import text
from iommulab.support.errors import InputError, unknown
from iommulab_analysis.catalogue import words

_Name = Annotated[str, msgspec.Meta(pattern=r"^[a-z][a-z0-9-]{0,39}$")]
# They go through GRUB's script, and a shell.
_Parameter = Annotated[str, msgspec.Meta(pattern=r"^[\w.][\w.,:=+/@-]*$")]
_Design = Annotated[str, msgspec.Meta(pattern=r"^\w+(,\w+)?$")]


class _Row(msgspec.Struct, forbid_unknown_fields=True):
    name: _Name
    mode: str
    summary: str = "Your own."
    source: str = "your own"
    parameters: list[_Parameter] = []
    designs: Annotated[list[_Design], msgspec.Meta(min_length=3, max_length=4)] | None = None
    vendor: Literal["intel", "amd"] | None = None
    kernel: _Name | None = None
    proof: dict[Annotated[str, msgspec.Meta(pattern=r"^/")], str | int] = {}


def catalogue_with(files: Sequence[Path]) -> Catalogue:
    """Gives the shipped variants, and the rows of these files."""
    catalogue = dict(variants.catalogue())
    for file in files:
        for row in _rows(file):
            if row.name in catalogue:
                raise InputError(f"{text.place(file, 'name', row.name)}: the name '{row.name}' is taken")
            catalogue[row.name] = _variant(row, catalogue, text.place(file, "mode", row.mode))
    return catalogue


def _rows(file: Path) -> list[_Row]:
    try:
        return msgspec.convert(words.load(text.read(file)), list[_Row])
    except (yaml.YAMLError, msgspec.ValidationError) as error:
        said = " ".join(str(error).split())
        cause = re.sub(r"`\$\[(\d+)\]\.?(\S*)`", lambda at: f"row {int(at[1]) + 1} {at[2]}".strip(), said)
        raise InputError(f"{file}: it must be a list of variants: {cause}") from None


def _variant(row: _Row, catalogue: Catalogue, place: str) -> Variant:
    bases = {name: variant for name, variant in catalogue.items() if name != variants.CURRENT}
    if row.mode not in bases:
        raise unknown("mode", row.mode, bases, place)
    base = bases[row.mode]
    if row.designs and base.group_type not in ("DMA", "DMA-FQ"):
        raise InputError(f"{place}: designs take a mode that translates, such as strict or lazy")
    return dataclasses.replace(
        base,
        name=row.name,
        summary=row.summary,
        source=row.source,
        designs=tuple(row.designs or base.designs),
        tunables=() if row.designs else base.tunables,
        defaults=() if row.designs else base.defaults,
        vendor=row.vendor or base.vendor,
        own_parameters=(*base.own_parameters, *row.parameters),
        kernel=row.kernel or base.kernel,
        proof=(*base.proof, *((path, str(value)) for path, value in row.proof.items())),
    )
