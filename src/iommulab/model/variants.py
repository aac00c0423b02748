"""Reads the variants: those of kernels/variants.yml, and the user's own from `--variants FILE`."""

import dataclasses
import functools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import yaml

from iommulab.support import text
from iommulab.support.errors import InputError, unknown
from iommulab_analysis.catalogue import variants as listed
from iommulab_analysis.catalogue import words
from iommulab_analysis.store.records import Value

CURRENT = "current"

# What the NIC's iommu_group/type says about the mode. Nothing in the kernel's log is as reliable.
MODE_OF_GROUP_TYPE = {group_type: str(mode["name"]) for group_type, mode in listed.MODES.items()}
LAYERS = ("allocator", "invalidation", "reuse", "buffers")  # mainline's buffers are not named

_KERNEL_WORDS: dict[Value, str] = {"unbounded": "0", "rings": "0", "off": "0", "on": "1"}
_Name = Annotated[str, msgspec.Meta(pattern=r"^[a-z][a-z0-9-]{0,39}$")]
# They go through GRUB's script, and a shell.
_Parameter = Annotated[str, msgspec.Meta(pattern=r"^[\w.][\w.,:=+/@-]*$")]
_Design = Annotated[str, msgspec.Meta(pattern=r"^\w+(,\w+)?$")]


@dataclass(frozen=True)
class Variant:
    name: str
    summary: str
    mode_parameters: tuple[str, ...]
    group_type: str | None  # None accepts any
    designs: tuple[str, ...] = ()  # one for each layer, with any fallback after a comma
    tunables: tuple[tuple[str, Value], ...] = ()
    defaults: tuple[tuple[str, Value], ...] = ()  # of those
    vendor: str | None = None
    source: str | None = None
    # Only a user's own has these.
    own_parameters: tuple[str, ...] = ()
    kernel: str | None = None  # the one that has its code
    proof: tuple[tuple[str, str], ...] = ()  # files of the DUT, each with a word that it must hold

    @property
    def buffers(self) -> str:
        """Names its design of buffers, if it has one."""
        return self.report.get("buffers", "")

    @property
    def has_huge_pages(self) -> bool:
        return listed.design("buffers", self.buffers).page_pool

    @property
    def report(self) -> dict[str, str]:
        """Gives what the lab kernel must report for the NIC's domain, under its boot parameters' names."""
        tuned = {name.lower(): _KERNEL_WORDS.get(value, str(value)) for name, value in self.tunables}
        return dict(zip(LAYERS, self.designs, strict=False)) | tuned

    @property
    def parameters(self) -> tuple[str, ...]:
        of_designs = (f"iommu_lab.{key}={value}" for key, value in self.report.items())
        # Of two values for one parameter, the user's own stands.
        replaced = {word.partition("=")[0] for word in self.own_parameters}
        kept = (
            word for word in (*self.mode_parameters, *of_designs) if word.partition("=")[0] not in replaced
        )
        return (*kept, *self.own_parameters)

    def parameters_for(self, pci: str) -> tuple[str, ...]:
        """Gives the boot parameters that apply its designs to this device alone."""
        is_for_lab = any(word.startswith("iommu_lab.") for word in self.parameters)
        return (*self.parameters, f"iommu_lab.device={pci}") if is_for_lab else self.parameters

    def tuned(self, variables: Mapping[str, Value]) -> "Variant":
        tunables = tuple((name, variables.get(name, default)) for name, default in self.tunables)
        return dataclasses.replace(self, tunables=tunables)

    def check_vendor(self, vendor: str) -> None:
        if self.vendor not in (None, vendor):
            raise InputError(
                f"VARIANT={self.name} needs the {self.vendor} IOMMU driver, and the DUT's IOMMU is {vendor}"
            )


Catalogue = Mapping[str, Variant]


@functools.cache
def catalogue() -> Catalogue:
    """Gives the shipped variants."""
    rows = listed.ROWS
    return {name: _variant(row, rows[row.get("mode", name)]) for name, row in rows.items()}


def _variant(row: dict[str, Any], mode: dict[str, Any]) -> Variant:
    tunables = dict(row.get("tunables", {}))
    if row.get("mode") == "lazy":
        tunables["DEFER_IN_CACHING_MODE"] = "off"
    return Variant(
        row["name"],
        row["summary"],
        tuple(mode["parameters"]),
        mode["group_type"],
        tuple(row.get("designs", ())),
        tuple(tunables.items()),
        tuple(tunables.items()),
        row.get("vendor"),
        row.get("source"),
    )


def name_found(group_type: str, report: Mapping[str, str], known: Catalogue | None = None) -> str:
    """Names the variant that a domain is in, by its own account."""
    if not report:
        return MODE_OF_GROUP_TYPE.get(group_type, group_type)
    designs = tuple(report[layer] for layer in LAYERS if layer in report)
    for variant in (known or catalogue()).values():
        if len(variant.designs) == len(designs) and all(map(is_among, designs, variant.designs)):
            return variant.name
    return "+".join(designs)


def is_among(found: str, asked: str) -> bool:
    """Whether the kernel reports what a parameter asked for, or its fallback."""
    return found in (asked, *asked.split(","))


class _OwnRow(msgspec.Struct, forbid_unknown_fields=True):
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
    known = dict(catalogue())
    for file in files:
        for row in _own_rows(file):
            if row.name in known:
                raise InputError(f"{text.place(file, 'name', row.name)}: the name '{row.name}' is taken")
            known[row.name] = _own_variant(row, known, text.place(file, "mode", row.mode))
    return known


def _own_rows(file: Path) -> list[_OwnRow]:
    try:
        return msgspec.convert(words.load(text.read(file)), list[_OwnRow])
    except (yaml.YAMLError, msgspec.ValidationError) as error:
        said = " ".join(str(error).split())
        cause = re.sub(r"`\$\[(\d+)\]\.?(\S*)`", lambda at: f"row {int(at[1]) + 1} {at[2]}".strip(), said)
        raise InputError(f"{file}: it must be a list of variants: {cause}") from None


def _own_variant(row: _OwnRow, known: Catalogue, place: str) -> Variant:
    bases = {name: variant for name, variant in known.items() if name != CURRENT}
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
