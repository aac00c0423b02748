"""The proof that a boot is the one that was asked for."""

from collections.abc import Mapping

from iommulab.hosts import facts
from iommulab.model.kernels import Kernel
from iommulab.model.variants import MODE_OF_GROUP_TYPE, Variant, is_among, name_found
from iommulab.support.errors import MismatchError


def describe_mode(group_type: str) -> str:
    return f"{MODE_OF_GROUP_TYPE.get(group_type, 'an unknown mode')} (group type {group_type})"


def verify(
    dut: facts.HostFacts,
    group_type: str,
    report: Mapping[str, str],
    variant: Variant,
    kernel: Kernel,
    is_switched: bool = False,
) -> None:
    """Raises MismatchError unless the DUT runs this kernel in this variant.

    After a switch, the command line still names the variant that the machine booted.
    """
    if (dut.release, dut.build) != (kernel.release, kernel.build):
        raise MismatchError("kernel", f"{kernel.release} {kernel.build}", f"{dut.release} {dut.build}")
    if kernel.command_line not in (None, dut.command_line):
        raise MismatchError("kernel command line", kernel.command_line, dut.command_line)
    if not is_switched:
        _verify_parameters(dut.command_line, variant)
    if variant.group_type:
        _verify_domain(group_type, report, variant)


def verify_file(path: str, asked: str, content: str) -> None:
    """Raises MismatchError unless the file holds those words, with nothing joined to either end."""
    if f" {' '.join(asked.split())} " not in f" {' '.join(content.split())} ":
        raise MismatchError(path, asked, content.strip()[:200] or "nothing")


def _verify_parameters(command_line: str, variant: Variant) -> None:
    # Of two values for one parameter, the kernel takes the last.
    in_force = {word.partition("=")[0]: word for word in command_line.split()}
    for parameter in variant.parameters:
        found = in_force.get(parameter.partition("=")[0])
        if found != parameter:
            raise MismatchError(
                "kernel command line", parameter, found or f"nothing of it in '{command_line}'"
            )


def _verify_domain(group_type: str, report: Mapping[str, str], variant: Variant) -> None:
    assert variant.group_type
    if variant.group_type != group_type:
        raise MismatchError(
            "IOMMU mode of the test device", describe_mode(variant.group_type), describe_mode(group_type)
        )
    if bool(report) != bool(variant.designs):
        raise MismatchError(
            "variant of the test device's domain", variant.name, name_found(group_type, report)
        )
    for key, asked in ({"buffers": "none"} | variant.report).items():
        if not is_among(report.get(key, "none"), asked):
            raise MismatchError(f"{key} of the test device's domain", asked, report.get(key, "none"))
