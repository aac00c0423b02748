"""Audits one machine: which devices do DMA, the mode that each is in, and what it can reach."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from iommulab.hosts.audit import parameters
from iommulab.hosts.audit.machine import Lines, Machine
from iommulab.model import variants
from iommulab_analysis.catalogue import drivers

# By PCI's class code. A bridge, a memory controller, SMBus, an interrupt controller and an IOMMU do no DMA.
_NO_DMA = re.compile(r"0x(06|05|0c05|0800|0806|13)")
# A processor has dozens of these, which are only registers unless a driver of another kind takes them.
_REGISTERS, _OF_REGISTERS = re.compile(r"0x(08|11|ff)"), re.compile(r"|.*(uncore|edac|temp|thermal|isst).*")
_ACCESS_PLATFORM = 33  # virtio's feature, without which a device ignores the IOMMU

_ALL = "all memory, at any time"
_MAPPED = "only the pages that its driver has mapped"
REACH = {
    "off": f"{_ALL}: no IOMMU translates for it",
    "passthrough": f"{_ALL}: the IOMMU lets each address through",
    "bypass": f"{_ALL}: it is a virtio device that ignores the IOMMU",
    "strict": f"{_MAPPED}, all of each page, and none once it is unmapped",
    "lazy": f"{_MAPPED}, all of each page, and each for about 10 ms after it is unmapped",
    "translated": f"{_MAPPED}; this kernel does not say whether unmapped ones stay in reach for a while",
    "assigned": "what the program or guest that holds it has mapped, often all of that guest's memory",
    "blocked": "nothing: the IOMMU blocks it",
    "unknown": "this kernel does not say",
    "xen": "what Xen allows; 'xl dmesg' says whether its IOMMU is on",
}
UNPROTECTED = ("off", "passthrough", "bypass")
_IN_FIRMWARE = {"intel": "VT-d", "amd": "IOMMU or AMD-Vi"}
_MOST_NAMED = 4


@dataclass(frozen=True)
class Device:
    address: str
    names: list[str]  # of its interfaces and disks
    driver: str
    group: str
    shares_with: list[str]  # the others of its group that do DMA
    mode: str
    reach: str
    notes: list[str]


def _doing_dma(machine: Machine) -> list[Device]:
    chosen = {address: lines for address, lines in machine.devices.items() if _does_dma(lines)}
    return [_device(machine, address, chosen) for address in chosen]


def _does_dma(lines: Lines) -> bool:
    kind = lines.first("class")
    return not (
        _NO_DMA.match(kind) or (_REGISTERS.match(kind) and _OF_REGISTERS.fullmatch(lines.first("driver")))
    )


def _device(machine: Machine, address: str, chosen: dict[str, Lines]) -> Device:
    lines = chosen[address]
    mates = [mate for mate in lines["mate"] if mate != address and mate in chosen]
    mode = _mode(machine, lines)
    reach = REACH.get(mode) or f"that of the lab kernel's {mode}; see 'iommulab variants'"
    notes = [] if mode in UNPROTECTED else _notes(lines, mates)
    return Device(
        address, lines["known_as"], lines.first("driver"), lines.first("group"), mates, mode, reach, notes
    )


def _mode(machine: Machine, lines: Lines) -> str:
    kind = lines.first("type")
    if not lines["group"]:
        return "xen" if machine.is_xen_dom0 else "off"
    features = lines.first("virtio_features")
    if features and features[_ACCESS_PLATFORM] != "1":
        return "bypass" if "1" in features else "unknown"  # they are agreed once a driver takes it
    if "vfio" in lines.first("driver") or kind == "unmanaged":
        # Without an IOMMU, VFIO makes up a group, which has no domain.
        return "assigned" if machine.facts["unit"] else "off"
    if kind == "DMA" and not machine.tells_strict_from_lazy:
        return "translated"
    if kind == "blocked":
        return kind
    if kind not in variants.MODE_OF_GROUP_TYPE:
        return "unknown"
    return variants.name_found(kind, dict(line.partition(" ")[::2] for line in lines["design"]))


def _notes(lines: Lines, mates: list[str]) -> list[str]:
    notes = []
    if mates:
        notes.append(f"It shares its mappings with {', '.join(mates)}, so each reaches the others' buffers.")
    if drivers.named(driver := lines.first("driver")).keeps_buffers_mapped:
        notes.append(f"{driver} keeps its receive buffers mapped, so the device can always write to those.")
    if regions := [
        region.split()[:2] for region in lines["region"] if region.split()[-1].startswith("direct")
    ]:
        size = sum(int(last, 16) + 1 - int(first, 16) for first, last in regions)
        notes.append(f"The firmware keeps {size >> 10:,} KiB mapped for it.")
    if lines.first("removable") == "removable":
        notes.append("It is on an external port, so Linux does not trust it, and copies parts of pages.")
    return notes


@dataclass(frozen=True)
class Audit:
    host: str
    answer: str
    kernel: str
    architecture: str
    iommu: str  # its vendor, if Linux drives one
    devices: list[Device]
    findings: list[str]
    parameters: dict[str, str]  # for each mode
    unseen: list[str]  # for want of root


def of(host: str, machine: Machine) -> Audit:
    found = _doing_dma(machine)
    return Audit(
        host=host,
        answer=_answer(found),
        kernel=machine.facts.first("release"),
        architecture=machine.architecture,
        iommu=machine.vendor if machine.facts["unit"] else "",
        devices=found,
        findings=[*_on_the_iommu(machine), *_other_modes(machine, found), *parameters.idle(machine)],
        parameters=parameters.for_each_mode(machine),
        unseen=list(_unseen(machine)),
    )


def _answer(found: Sequence[Device]) -> str:
    exposed = sum(device.mode in UNPROTECTED for device in found)
    if not found:
        return "No device that does DMA is to be seen."
    if exposed:
        degree = "Not protected" if exposed == len(found) else "Partly protected"
        return f"{degree}: {exposed} of {len(found)} devices can reach all memory."
    if unknown := sum(device.mode in ("unknown", "xen") for device in found):
        return f"Not known: Linux does not say what {unknown} of {len(found)} devices can reach."
    return f"Protected: none of the {len(found)} devices can reach all memory."


def _on_the_iommu(machine: Machine) -> Iterator[str]:
    if faults := int(machine.facts.first("faults") or 0):
        yield f"The kernel's log has {faults} accesses that the IOMMU refused."
    if machine.facts["unit"] or machine.is_xen_dom0:
        return
    if machine.firmware_has_iommu:
        yield "The firmware offers an IOMMU, and Linux does not use it."
    elif machine.facts["guest"] or machine.facts["hypervisor"]:
        yield "This is a guest with no IOMMU of its own. Its host may keep devices within the guest's memory."
    elif option := _IN_FIRMWARE.get(machine.vendor):
        yield f"The firmware describes no IOMMU. If the machine has one, turn on {option} in its settings."
    else:
        yield "Linux found no IOMMU. There is none, the firmware has it off, or the kernel lacks its driver."


def _other_modes(machine: Machine, found: Sequence[Device]) -> Iterator[str]:
    asked, others = parameters.asked(machine), defaultdict(list)
    for device in found:
        if device.mode in parameters.MODES and device.mode not in asked:
            others[device.mode].append(device.address)
    for mode, addresses in others.items():
        more = f" and {len(addresses) - _MOST_NAMED} more" if len(addresses) > _MOST_NAMED else ""
        sentence = (
            f"The command line asks for {' or '.join(asked)}, but {mode} is in force for "
            f"{', '.join(addresses[:_MOST_NAMED])}{more}."
        )
        is_forced = mode == "strict" and machine.is_in_caching_mode
        yield sentence + (
            " Linux defers nothing under an emulated IOMMU in caching mode." if is_forced else ""
        )


def _unseen(machine: Machine) -> Iterator[str]:
    if not machine.facts["faults"]:
        yield "the kernel's log, which tells of refused accesses"
    if machine.facts["lab"] and not machine.facts["sees_lab"]:
        yield "the lab kernel's designs, which may expose more than a group's mode says"
