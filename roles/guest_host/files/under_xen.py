"""Xen's dom0, and a paravirtual guest that is bridged to the test NIC through it."""

import ctypes
import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from host_commands import CONTROL, GuestError, add_control_link, guest_parameters, run

_NAME, _BRIDGE = "iommulab", "iommulab-br"


def prepare(wanted: dict[str, Any]) -> None:
    if not wanted["kernel"]:
        return
    run("modprobe", "--all", "bridge", "loop", "xen-blkback", "xen-netback")
    add_control_link(f"link add {CONTROL} type bridge")
    # The address is the guest's now.
    commands = [f"address del {wanted['address']} dev {wanted['interface']}"]
    commands += [f"link add {_BRIDGE} up type bridge", f"link set {wanted['interface']} master {_BRIDGE}"]
    run("ip", "-batch", "-", given="\n".join(commands))


def start(wanted: dict[str, Any]) -> None:
    kernel, disks = (
        Path(wanted["kernel"]).resolve(),
        {"xvda": wanted["disk"], "xvdb": Path("seed.tar").resolve()},
    )
    links = {CONTROL: wanted["control_mac"], _BRIDGE: wanted["guest_nic"]}
    config = {
        "name": _NAME,
        "type": "pv",
        "kernel": str(kernel / "vmlinuz"),
        "cmdline": guest_parameters(wanted["parameters"], "xvda", "xvdb", "hvc0"),
        "memory": wanted["memory_mib"],
        "vcpus": len(wanted["cpus"]),
        "cpus": list(map(str, wanted["cpus"])),
        "disk": [f"format=raw,vdev={name},access=ro,backendtype=phy,target={d}" for name, d in disks.items()],
        "vif": [f"mac={mac},bridge={bridge}" for bridge, mac in links.items()],
        # So that its console can still be read.
        **dict.fromkeys(("on_poweroff", "on_reboot", "on_crash"), "preserve"),
    } | ({"ramdisk": str(kernel / "initrd.img")} if (kernel / "initrd.img").stat().st_size else {})
    Path("guest.cfg").write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in config.items()))
    # -e: no daemon stays behind to watch it.
    run("xl", "create", "-e", "guest.cfg")


def _guest() -> tuple[str, str] | None:
    """Its id and its state."""
    row = re.search(rf"^{_NAME}\s+(\d+)\s+\d+\s+\d+\s+(\S+)", run("xl", "list"), re.MULTILINE)
    return (row[1], row[2]) if row else None


def is_running() -> bool:
    guest = _guest()
    return guest is not None and not set(guest[1]) & set("scd")


def stop() -> None:
    if Path("/sys/class/net", _BRIDGE).exists() and _guest():
        run("xl", "destroy", _NAME)


def console() -> str:
    with suppress(GuestError, OSError):
        if guest := _guest():
            terminal = run("xenstore-read", f"/local/domain/{guest[0]}/console/tty").strip()
            return os.read(os.open(terminal, os.O_RDONLY | os.O_NONBLOCK), 1 << 16).decode(errors="replace")
    return "its console is empty"


class Watcher:
    def __init__(self, wanted: dict[str, Any]) -> None:
        self._interface = wanted["interface"]
        self._info = dict(re.findall(r"^(\w+)\s*: (.*)", run("xl", "info"), re.MULTILINE))
        # Now, since later messages can push it out of the ring.
        self._mode = re.search(r"Dom0 mode: (\w+)", run("xl", "dmesg"))
        version = f"{self._info['xen_major']}.{self._info['xen_minor']}"
        self._library = ctypes.CDLL(f"libxenctrl.so.{version}", use_errno=True)
        self._library.xc_interface_open.restype = ctypes.c_void_p
        self._handle = ctypes.c_void_p(self._library.xc_interface_open(None, None, 0))
        self._cpus = sorted({cpu for cpus in _pinning().values() for own in cpus for cpu in own})
        if wanted["kernel"]:
            # The guest and the NIC choose the MTU. What lies between them must not limit it.
            for port in Path("/sys/class/net", _BRIDGE, "brif").glob("vif*"):
                run("ip", "link", "set", port.name, "mtu", 65000)

    def counters(self) -> dict[str, int]:
        """Xen's idle time is that in which neither a domain nor Xen itself had work."""
        count = ctypes.c_int(int(self._info["max_cpu_id"]) + 1)
        idle_ns = (ctypes.c_uint64 * count.value)()
        if self._library.xc_getcpuinfo(self._handle, count, idle_ns, ctypes.byref(count)):
            raise GuestError(f"Xen does not give its idle times: {os.strerror(ctypes.get_errno())}")
        return {"cpus": len(self._cpus), "idle_ns": sum(idle_ns[cpu] for cpu in self._cpus)}

    def state(self) -> dict[str, Any]:
        pinning, master = _pinning(), Path("/sys/class/net", self._interface, "master")
        translates = "directio" in self._info["virt_caps"]
        faults = re.findall(r".*(?:Request device|IO_PAGE_FAULT|Xen WARN).*", run("xl", "dmesg"))
        return {
            "hypervisor": Path("/sys/hypervisor/type").read_text().strip(),
            "version": f"Xen {self._info['xen_version']}",
            "command_line": self._info["xen_commandline"],
            "dom0_iommu": (self._mode[1].lower() if self._mode else "unknown") if translates else "none",
            "dom0_cpus": pinning["Domain-0"],
            "guest_cpus": pinning.get(_NAME, []),
            "nic_is_bridged": master.resolve().name == _BRIDGE,
            "warnings": faults,
        }


def _pinning() -> dict[str, list[list[int]]]:
    """For each domain, the CPUs that each of its vCPUs may run on."""
    found: dict[str, list[list[int]]] = {}
    for name, hard in re.findall(r"^(\S+)(?:\s+\S+){5}\s+(\S+) /", run("xl", "vcpu-list"), re.MULTILINE):
        # Only a pinned vCPU has a plain number.
        found.setdefault(name, []).append([int(hard)] if hard.isdigit() else [])
    return found
