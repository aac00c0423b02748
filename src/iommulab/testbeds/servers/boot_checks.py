"""Whether a DUT can be trusted to boot something once, and then its own kernel again."""

import re
import shutil
from collections.abc import Iterator, Mapping

from iommulab.support.checks import Check
from iommulab.testbeds.servers.server import Server

_ENVIRONMENT = "/boot/grub/grubenv"
_QUESTIONS = {
    "programs": "for name in grub-reboot grub-editenv grub-probe grub-mkrelpath grub-script-check; do "
    "command -v $name >/dev/null || echo $name; done",
    "menu": "grep -E 'next_entry|custom.cfg|recordfail|set timeout=' /boot/grub/grub.cfg 2>/dev/null || true",
    "entries": "ls /boot/loader/entries/*.conf 2>/dev/null || true",
    # A stub that only points to /boot/grub has no entries.
    "other_menus": "grep -ls '^[[:space:]]*menuentry ' {/boot/efi,/efi}/EFI/*/grub.cfg || true",
    "environment": f"cat {_ENVIRONMENT} 2>/dev/null || true",
    "environment_bytes": f"stat -L -c %s {_ENVIRONMENT} 2>/dev/null || true",
    "storage": f"for part in abstraction fs; do grub-probe --target=$part {_ENVIRONMENT} 2>&1 || true; done",
    "kexec": "grep -s '^LOAD_KEXEC=\"\\?true' /etc/default/kexec || true",
    "secure_boot": "od -An -tu1 -j4 /sys/firmware/efi/efivars/SecureBoot-* 2>/dev/null || true",
    "own_files": "stat -L -c '%n %s' /boot/{vmlinuz,initrd.img}-$(uname -r) 2>/dev/null || true",
    "free_kib": "df --output=avail /boot | tail -n 1",
}
# Where GRUB 2.06 and 2.12 can write a file's blocks in place.
_WRITABLE = ("ext2", "xfs", "fat")
_WAITS_AFTER_FAILURE = r'recordfail}"? = 1 .*\n\s*set timeout=-1'


def ask(dut: Server) -> dict[str, str]:
    return dut.endpoint.query(_QUESTIONS, root=True)


def checks(dut: Server, answers: Mapping[str, str], kernels: int) -> list[Check]:
    """Checks the DUT's way of booting, for a campaign that installs so many kernels."""
    found = [Check(dut.name, "one-shot boot", "missing", *pair) for pair in _distrust(dut, answers)]
    found = found or [Check(dut.name, "one-shot boot", "ok", "GRUB returns to its own default")]
    for menu in answers["other_menus"].splitlines():
        finding = f"{menu} is a whole menu; if the firmware starts that one, no variant can boot"
        found.append(Check(dut.name, "one-shot boot", "note", finding, "a run's first boot finds out"))
    if not dut.survey.iommu_vendor:
        remedy = "turn on VT-d, AMD-Vi or the SMMU in the firmware's set-up"
        found.append(Check(dut.name, "IOMMU", "missing", "the firmware describes none", remedy))
    if kernels and answers["secure_boot"].strip() == "1":
        remedy = "turn it off, or measure mainline's modes with KERNEL=distro"
        found.append(Check(dut.name, "Secure Boot", "missing", "on, and our kernels are unsigned", remedy))
    kernel_bytes = sum(int(line.split()[-1]) for line in answers["own_files"].splitlines())
    free, needed = int(answers["free_kib"]) << 10, int(1.5 * kernel_bytes * kernels)
    if free < needed:
        finding = f"{free >> 20} MiB free, and the kernels need about {needed >> 20}"
        found.append(Check(dut.name, "/boot", "missing", finding, "remove old kernels: apt-get autoremove"))
    return [*found, _hang(dut)]


def _distrust(dut: Server, answers: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Yields each reason to distrust a one-shot boot, with its remedy."""
    menu, survey = answers["menu"], dut.survey
    if not survey.systemd_version:
        yield "it does not run systemd", "use Debian or Ubuntu as they come"
    if answers["entries"] and not menu:
        yield "its boot entries are in BLS form, as on Rocky or Fedora", "use Debian or Ubuntu as they come"
        return
    if answers["programs"] or "BOOT_IMAGE=" not in survey["command_line"]:
        yield "GRUB did not boot it, or its tools are gone", "install GRUB, and boot through it"
        return
    if "save_env next_entry" not in menu:
        yield "grub.cfg does not read next_entry", "restore /etc/grub.d/00_header and run update-grub"
    if "custom.cfg" not in menu:
        yield "grub.cfg does not read custom.cfg", "make /etc/grub.d/41_custom executable and run update-grub"
    if re.findall(r"set timeout=(\S+)", menu)[-1:] == ["-1"]:
        yield "GRUB's menu waits for a key", "set GRUB_TIMEOUT to some seconds and run update-grub"
    if re.search(r"^recordfail=1", answers["environment"], re.M) and re.search(_WAITS_AFTER_FAILURE, menu):
        yield (
            "GRUB has recorded a failed boot, after which its menu waits for a key",
            "set GRUB_RECORDFAIL_TIMEOUT to some seconds and run update-grub",
        )
    if answers["environment_bytes"] != "1024":
        yield f"{_ENVIRONMENT} is missing or damaged", f"grub-editenv {_ENVIRONMENT} create"
    elif answers["storage"] not in _WRITABLE:
        where = ", ".join(answers["storage"].splitlines())
        yield (
            f"GRUB cannot write {_ENVIRONMENT} ({where}), so one boot would become every boot",
            "put /boot on a plain ext4 partition",
        )
    if (chosen := re.search(r"^next_entry=(.+)", answers["environment"], re.M)) and chosen[1] != "iommulab":
        yield (
            f"someone has chosen its next boot: {chosen[1]}",
            f"grub-editenv {_ENVIRONMENT} unset next_entry",
        )
    if answers["kexec"]:
        yield "it reboots by kexec, past GRUB", "set LOAD_KEXEC=false in /etc/default/kexec"
    if "/boot/vmlinuz-" not in answers["own_files"] and not dut.runs_our_boot:
        yield f"its running kernel, {survey['release']}, is no longer in /boot", "reboot it first"


def has_watchdog(dut: Server) -> bool:
    """Whether it has a watchdog, and a systemd recent enough to take that from the command line."""
    return bool(dut.survey["watchdog"]) and dut.survey.systemd_version >= 250


def _hang(dut: Server) -> Check:
    if command := dut.listed.get("power_cycle"):
        if not shutil.which(command[0]):
            finding = "the first word of the power-cycle command is no program on the controller"
            return Check(
                dut.name, "a hung boot", "missing", finding, "install it, or correct iommulab_power_cycle"
            )
        return Check(dut.name, "a hung boot", "ok", "ends by the power-cycle command")
    finding = (
        "ends by the watchdog, but not before systemd has started" if has_watchdog(dut) else "needs a person"
    )
    return Check(dut.name, "a hung boot", "note", finding, "set iommulab_power_cycle")
