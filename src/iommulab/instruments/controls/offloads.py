"""Sets LRO and TSO: whether the NIC merges the frames that it receives, and splits those that it sends."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from iommulab.instruments.controls.base import Answers, Comparisons, Control
from iommulab.instruments.controls.mtu import Mtu
from iommulab.instruments.controls.page_pool import Xdp
from iommulab.model.point import Variable, Variables
from iommulab.model.reading import Reading
from iommulab.parsers import ethtool
from iommulab.support import values
from iommulab.support.errors import MismatchError, NotMeasurableError

# The features behind each variable. `on` takes one that is on, or else the first that the NIC has, and `off`
# clears all. Some drivers merge received frames under the name rx-gro-hw.
OFFLOAD_FEATURES = {"LRO": ("large-receive-offload", "rx-gro-hw"), "TSO": ("tcp-segmentation-offload",)}
_SHORT_NAMES = {"large-receive-offload": "lro", "tcp-segmentation-offload": "tso"}
_GRO = "generic-receive-offload"
_ETHERNET_OVERHEAD = 22  # header, VLAN tag and checksum


@dataclass(frozen=True)
class Features:
    features: dict[str, dict[str, bool]]  # whether each is `on`, and whether it is `fixed`

    @property
    def offloads(self) -> dict[str, bool]:
        names = [name for names in OFFLOAD_FEATURES.values() for name in names]
        return {name: self.features[name]["on"] for name in names if name in self.features}


class Offloads(Control[dict[str, bool], Features]):
    name = "features"
    variables = {"LRO": Variable(values.on_or_off), "TSO": Variable(values.on_or_off, also_for=("dut",))}

    def want(self, variables: Variables) -> dict[str, bool]:
        if self.host.control(Xdp).want(variables):
            variables = {**variables, "LRO": "off"}
        wanted, nic = self.at_boot.offloads, self.host.device_name
        for variable, names in OFFLOAD_FEATURES.items():
            present = [name for name in names if name in wanted]
            enabled = [name for name in present if wanted[name]]
            changeable = [name for name in present if not self.at_boot.features[name]["fixed"]]
            # One that is on will do, since a driver may refuse the other for as long as it has this one.
            if variables.get(variable) == "on" and not enabled:
                if not changeable:
                    raise NotMeasurableError(f"{nic} has no {variable}")
                wanted[changeable[0]] = True
            elif variables.get(variable) == "off":
                if any(name not in changeable for name in enabled):
                    raise NotMeasurableError(f"{nic} cannot turn {variable} off")
                wanted |= dict.fromkeys(present, False)
        return wanted

    def questions(self) -> dict[str, str]:
        return {"features": f"ethtool -k {self.device.interface}"}

    def parse(self, answers: Answers) -> Features:
        return Features(ethtool.features(answers["features"]))

    def comparisons(self) -> Comparisons:
        for name, is_on in self.wanted.items():
            yield name, values.on_or_off(is_on), values.on_or_off(self.found.offloads[name])

    def proof(self) -> dict[str, Any]:
        # No variable sets the stack's own GRO, but it decides much of a packet's cost.
        gro = {name: state["on"] for name, state in self.found.features.items() if name == _GRO}
        return {"features": self.found.offloads | gro}

    def before_restart(self) -> list[str]:
        # As at the boot: an emulated NIC that starts without LRO can drop every frame of several buffers.
        return self._switches(self.found.offloads, self.at_boot.offloads)

    def changes(self, has_restarted: bool) -> list[str]:
        present = self.at_boot if has_restarted else self.found
        return self._switches(present.offloads, self.wanted)

    def check_pass(self, variables: Variables, reading: Reading) -> None:
        check_frame_sizes(reading, variables, self.host.control(Mtu).wanted)

    def _switches(self, old: Mapping[str, bool], new: Mapping[str, bool]) -> list[str]:
        return [
            f"ethtool -K {self.device.interface} {_SHORT_NAMES.get(name, name)} {values.on_or_off(is_on)}"
            for name, is_on in new.items()
            if old[name] != is_on
        ]


def check_frame_sizes(reading: Reading, variables: Variables, mtu: int) -> None:
    """Raises if frames are larger than the MTU, since a NIC can merge them with its offload off."""
    for offload, way in (("LRO", "rx"), ("TSO", "tx")):
        # Bytes and packets are read a moment apart. The run's ends are quiet, unlike the measured interval's.
        host = reading.series.get("host", {})
        moved, packets = (_growth(host.get(f"{way}_{unit}", [])) for unit in ("bytes", "packets"))
        size = moved / packets if packets else 0
        if variables.get(offload) == "off" and size > 1.25 * (mtu + _ETHERNET_OVERHEAD):
            raise MismatchError(
                f"{way} frames with {offload} off", f"at most MTU {mtu}", f"a mean of {size:.0f} bytes"
            )


def _growth(counter: list[int | None]) -> int:
    known = [count for count in counter if count is not None]
    return known[-1] - known[0] if known else 0
