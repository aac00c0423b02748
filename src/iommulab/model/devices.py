"""TEST_DEVICE: which of the DUT's devices a point tests."""

from iommulab.model.point import Variables

NAME = "TEST_DEVICE"
NIC = "nic"  # with a generator at the other end of its link
DISK = "disk"
IDLE_NIC = "idle-nic"  # of a DUT alone. It carries nothing, and only lends its IOMMU domain
KINDS = (NIC, DISK, IDLE_NIC)

WHY_ABSENT = {
    NIC: "it needs a generator",
    DISK: "it needs a disk (iommulab_disk, or iommulab_qemu_disk_mib)",
    IDLE_NIC: "it needs a DUT alone with iommulab_nic",
}


def of(variables: Variables) -> str:
    return str(variables.get(NAME, NIC))
