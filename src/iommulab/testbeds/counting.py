"""Decides which points have their DUT's instructions counted, for COUNT_INSTRUCTIONS."""

from iommulab.model.point import Variable, Variables
from iommulab.support import values
from iommulab.testbeds.config import setting_of

NAME = "COUNT_INSTRUCTIONS"
TAG = "counted"  # scripts have it on a testbed that counts
QEMU_TAG = "qemu"  # and this one too, which COUNT_INSTRUCTIONS=off leaves
VARIABLES = {NAME: Variable(values.on_or_off, needs_include=True, neutral="off")}
METRICS = ("instructions_per_mib", "instructions_per_transaction", "instructions_per_io")


def is_asked(variables: Variables) -> bool:
    return variables.get(NAME) == "on"


def why_not_countable(variables: Variables) -> str | None:
    # The map benchmark has a thread for each core that it uses.
    if variables.get("CORES", variables.get("THREADS")) != 1:
        return "counting takes CORES=1, since counted cores take turns and never contend"
    if why := setting_of(variables).why_not_counted:
        return why
    if variables.get("TRANSPORT") == "udp":
        return "a counted DUT is slow, and would lose most datagrams"
    if "FIND_KNEE" in variables:
        return "FIND_KNEE searches for a rate, which counting would lower"
    if "SAMPLE_PERIOD" in variables:
        return "SAMPLE_PERIOD asks for samples during the load, and they would be counted too"
    return None


def why_not(variables: Variables) -> str:
    """Says why a point is not counted."""
    return why_not_countable(variables) or f"{NAME} is off, or its workload does not declare it"
