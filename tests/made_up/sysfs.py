"""A folder that stands for a machine's /proc and /sys, as far as an audit reads them."""

from helpers import write


class MadeUpMachine:
    def __init__(self, root, command_line="", cpu="GenuineIntel", table="DMAR", unit="dmar0", **kernel):
        self.root = root
        for name, value in ({"osrelease": "6.12.0", "arch": "x86_64"} | kernel).items():
            write(root / "proc/sys/kernel" / name, f"{value}\n")
        write(root / "proc/cmdline", f"root=/dev/sda {command_line}\n")
        write(root / "proc/cpuinfo", f"vendor_id\t: {cpu}\nflags\t\t: fpu sse\n\nvendor_id\t: {cpu}\n")
        write(root / "sys/firmware/acpi/tables" / (table or "APIC"), "")
        if unit:
            (root / "sys/class/iommu" / unit).mkdir(parents=True)

    def add(self, address, driver="", group=None, kind="DMA", code="0x020000", bus="pci", **files):
        device = self.root / f"sys/bus/{bus}/devices" / address
        device.mkdir(parents=True)
        for name, value in (({"class": code} if bus == "pci" else {}) | files).items():
            write(device / name, f"{value}\n")
        if driver:
            (folder := self.root / f"sys/bus/{bus}/drivers" / driver).mkdir(parents=True, exist_ok=True)
            (device / "driver").symlink_to(folder)
        if group is not None:
            (folder := self.root / f"sys/kernel/iommu_groups/{group}/devices").mkdir(
                parents=True, exist_ok=True
            )
            write(folder.with_name("type"), f"{kind}\n")
            (folder / address).symlink_to(device)
            (device / "iommu_group").symlink_to(folder.parent)
        return self
