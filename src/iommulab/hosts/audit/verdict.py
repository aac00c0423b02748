"""The audit of one machine."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from iommulab.hosts.audit import devices, parameters
from iommulab.hosts.audit.devices import Device
from iommulab.hosts.audit.machine import Machine

_IN_FIRMWARE = {"intel": "VT-d", "amd": "IOMMU or AMD-Vi"}
_MOST_NAMED = 4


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
    found = devices.doing_dma(machine)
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
    exposed = sum(device.mode in devices.UNPROTECTED for device in found)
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
