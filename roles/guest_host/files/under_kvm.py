"""A KVM guest with the test NIC assigned to it."""

import json
import os
import signal
import socket
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from host_commands import CONTROL, GuestError, add_control_link, guest_parameters, run
from tracepoints import Count

_IOMMU = "/machine/peripheral/iommu"
# Of the emulated IOMMU's page. A read is traced twice, first with type 0.
_REGISTER_ACCESS = "gpa >= 0xfed90000 && gpa < 0xfed91000 && type != 0"
_MAP, _UNMAP, _MMIO = "iommu/map", "iommu/unmap", "kvm/kvm_mmio"
_STOP_SECONDS = 60


class Monitor:
    """QEMU's machine protocol. The host need not have QEMU's own client."""

    def __init__(self) -> None:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect("monitor")
            self._stream = connection.makefile("rw")
        self.ask("qmp_capabilities")

    def ask(self, command: str, **arguments: str) -> Any:
        print(json.dumps({"execute": command, "arguments": arguments}), file=self._stream, flush=True)
        for reply in map(json.loads, self._stream):
            if "error" in reply:
                raise GuestError(f"QEMU: {reply['error']['desc']}")
            if "return" in reply:
                return reply["return"]
        raise GuestError(f"QEMU has ended: {console()[-600:]}")

    def vcpu_threads(self) -> list[int]:
        return [cpu["thread-id"] for cpu in self.ask("query-cpus-fast")]

    def has_iommu(self) -> bool:
        return any(child["name"] == "iommu" for child in self.ask("qom-list", path="/machine/peripheral"))

    def iommu(self, name: str) -> Any:
        return self.ask("qom-get", path=_IOMMU, property=name)

    def poller_threads(self) -> list[int]:
        return [self.iommu("sidecore-thread-id")] if self.has_iommu() and self.iommu("sidecore") else []

    def close(self) -> None:
        self._stream.close()


def prepare(wanted: dict[str, Any]) -> None:
    """The NIC stays with VFIO until the host reboots."""
    device = Path("/sys/bus/pci/devices", wanted["nic"])
    if (device / "driver").resolve().name != "vfio-pci":
        run("modprobe", "--all", "vfio_iommu_type1", "vfio-pci", "tun")
        # Each of the guest's live pages is a mapping, and the default allows 65,535.
        Path("/sys/module/vfio_iommu_type1/parameters/dma_entry_limit").write_text(str(2**24))
        (device / "driver_override").write_text("vfio-pci")
        (device / "driver/unbind").write_text(device.name)
        Path("/sys/bus/pci/drivers_probe").write_text(device.name)
    add_control_link(f"tuntap add {CONTROL} mode tap")


def start(wanted: dict[str, Any]) -> None:
    kernel = Path(wanted["kernel"])
    # fmt: off
    options = [
        "-name", "iommulab,debug-threads=on", "-nodefaults", "-display", "none", "-no-reboot", "-L", ".",
        "-machine", "q35,accel=kvm,sata=off,smbus=off,smm=off", "-cpu", "host",
        "-smp", len(wanted["cpus"]), "-m", wanted["memory_mib"],
        "-S", "-daemonize", "-pidfile", "pid", "-D", "log",
        "-qmp", "unix:monitor,server=on,wait=off", "-serial", "file:console",
        "-kernel", kernel / "vmlinuz",
        "-append", guest_parameters(wanted["parameters"], "vda", "vdb", "ttyS0"),
        # It must come before the devices. Those of virtio bypass it.
        *(("-device", f"intel-iommu,id=iommu,{wanted['iommu']}") if wanted["iommu"] else ()),
        "-drive", f"file={wanted['disk']},format=raw,if=virtio,readonly=on",
        "-drive", "file=seed.tar,format=raw,if=virtio,readonly=on",
        "-netdev", f"tap,id=control,ifname={CONTROL},script=no,downscript=no",
        "-device", f"virtio-net-pci,netdev=control,mac={wanted['control_mac']},romfile=",
        "-device", f"vfio-pci,host={wanted['nic']},addr={wanted['guest_nic'][-4:]},rombar=0",
        *(("-initrd", kernel / "initrd.img") if (kernel / "initrd.img").stat().st_size else ()),
    ]
    # fmt: on
    run("./qemu", *options)
    with closing(Monitor()) as monitor:
        threads = [*monitor.vcpu_threads(), *monitor.poller_threads()]
        for thread, cpu in zip(threads, [*wanted["cpus"], *wanted["poller_cpus"]], strict=True):
            os.sched_setaffinity(thread, [cpu])
        monitor.ask("cont")


def _process() -> int | None:
    """Our own QEMU. The file can be from an earlier boot."""
    with suppress(OSError, ValueError):
        process = int(Path("pid").read_text())
        if Path(f"/proc/{process}/exe").samefile("qemu"):
            return process
    return None


def is_running() -> bool:
    return _process() is not None


def stop() -> None:
    if process := _process():
        os.kill(process, signal.SIGKILL)
        # VFIO is free only once the last thread has gone.
        deadline = time.monotonic() + _STOP_SECONDS
        while Path(f"/proc/{process}").exists() and time.monotonic() < deadline:
            time.sleep(0.05)


def console() -> str:
    return "".join(
        file.read_text(errors="replace") for file in map(Path, ("console", "log")) if file.exists()
    )


class Watcher:
    def __init__(self, wanted: dict[str, Any]) -> None:
        self._device = Path("/sys/bus/pci/devices", wanted["nic"])
        self._process, self._monitor = _process(), Monitor()
        if not self._process:
            raise GuestError("the guest is not running")
        self._vcpus, self._pollers = self._monitor.vcpu_threads(), self._monitor.poller_threads()
        self._statistics = next(Path("/sys/kernel/debug/kvm").glob(f"{self._process}-*"))
        threads = [self._process, *self._vcpus, *self._pollers]
        self._counts = {
            "host_maps": Count(_MAP, threads),
            "host_unmaps": Count(_UNMAP, threads),
            "iommu_register_traps": Count(_MMIO, self._vcpus, _REGISTER_ACCESS),
        }

    def counters(self) -> dict[str, int]:
        found = {name: count.read() for name, count in self._counts.items()}
        found["vm_exits"] = self._statistic("exits")
        # The guest's own account of its time comes in steps of 10 ms.
        halted = ("halt_wait_ns", "halt_poll_success_ns", "halt_poll_fail_ns")
        found |= {"idle_ns": sum(map(self._statistic, halted)), "cpus": len(self._vcpus)}
        for name in ("busy", "asleep") if self._pollers else ():
            found[f"sidecore_{name}_ns"] = self._monitor.iommu(f"sidecore-{name}-ns")
        return found

    def _statistic(self, name: str) -> int:
        return int((self._statistics / name).read_text())

    def state(self) -> dict[str, Any]:
        monitor, group = self._monitor, (self._device / "iommu_group").resolve()
        files = [str(link.resolve()) for link in Path(f"/proc/{self._process}/fd").iterdir()]
        is_assigned = f"/dev/vfio/{group.name}" in files
        log = run("dmesg", "--level", "emerg,alert,crit,err,warn") + Path("log").read_text(errors="replace")
        iommu: tuple[str, ...] = ("caching-mode", "aw-bits", "sidecore")
        iommu += ("sidecore-shared", "sidecore-sleep-us") if self._pollers else ()
        return {
            "hypervisor": "kvm" if monitor.ask("query-kvm")["enabled"] else "none",
            "version": "QEMU {major}.{minor}.{micro}".format(**monitor.ask("query-version")["qemu"]),
            "iommu_group_type": (group / "type").read_text().strip(),
            "nic_driver": (self._device / "driver").resolve().name,
            "nic_is_assigned": is_assigned,
            "guest_cpus": [sorted(os.sched_getaffinity(thread)) for thread in self._vcpus],
            "poller_cpus": [sorted(os.sched_getaffinity(thread)) for thread in self._pollers],
            "viommu": {name: monitor.iommu(name) for name in iommu} if monitor.has_iommu() else None,
            "warnings": log.splitlines(),
        }
