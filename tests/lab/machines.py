"""The kinds of guest that stand in for servers, as QEMU's options."""

import shlex

import disks
import emulator

TEST_MACS = {"dut": "52:54:00:20:00:01", "generator": "52:54:00:20:00:02"}
# The generator's. In scalable mode, QEMU 10.0 never translates again for a device that has passed through.
LEGACY_VT_D = "intel-iommu,intremap=on,aw-bits=48"
DUT_IOMMUS = {"intel": f"{LEGACY_VT_D},x-scalable-mode=on", "amd": "amd-iommu,intremap=on,pt=off"}


def name_the_nic(role):
    """Gives a line of shell that sets `nic` to the name of that host's test NIC."""
    return f"nic=$(grep -l {TEST_MACS[role]} /sys/class/net/*/address | cut -d/ -f5)"


class Small:
    """BIOS, two cores, one queue and a toy kernel configuration. setup/bios sabotages three variants."""

    boot_timeout_seconds = 150

    def disk(self):
        return disks.bios()

    def command(self, role, folder):
        options = {
            "dut": """-m 2560 -cpu qemu64,+svm,+npt -device intel-iommu,intremap=on,aw-bits=48
                -device i6300esb -device vmxnet3""",
            "generator": f"-m 1024 -device {LEGACY_VT_D} -device e1000e",
        }
        # One thread for both cores: with two, QEMU 10.0 can lose an APIC's end of interrupt.
        nic = f"netdev=test,mac={TEST_MACS[role]},romfile="
        return f"{emulator.command()} -accel tcg,thread=single -smp 2 {options[role]},{nic}"


class Lifelike:
    """UEFI, LVM, two packages with a NUMA node each, and an igb with several queues on the second."""

    boot_timeout_seconds = 600

    def __init__(self, vendor):
        self.vendor = vendor

    def disk(self):
        return disks.uefi()

    def command(self, role, folder):
        cores, iommu = (3, DUT_IOMMUS[self.vendor]) if role == "dut" else (2, LEGACY_VT_D)
        # Behind a bridge, an igb cannot send through QEMU 10.0's AMD IOMMU.
        slot = "pcie.0" if iommu.startswith("amd") else "nic-slot"
        nodes = (
            f"-object memory-backend-ram,id=ram{node},size=2G -numa node,nodeid={node},memdev=ram{node} "
            f"-numa cpu,node-id={node},socket-id={node}"
            for node in range(2)
        )
        # DPDK needs SSE4.2.
        return f"""{emulator.command()} {emulator.uefi(folder / f"{role}.variables")}
            -accel tcg,thread=single -cpu qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt,+svm,+npt
            -smp sockets=2,cores={cores} -m 4G {" ".join(nodes)}
            -device {shlex.quote(iommu)} -device i6300esb,bus=pcie.0
            -device pxb-pcie,id=second,bus_nr=128,numa_node=1 -device pcie-root-port,id=nic-slot,bus=second
            -device igb,bus={slot},netdev=test,mac={TEST_MACS[role]},romfile="""
