"""Defines a setting, and the configuration that a boot is given. docs/architecture.md shows an example."""

import functools
import importlib
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from iommulab.model import devices, variants
from iommulab.model.point import Variable, Variables
from iommulab.model.variants import CURRENT, Catalogue, Variant
from iommulab_analysis.store.records import Value

NATIVE = "native"
# How a machine that is made for a point differs from its testbed's usual one. A server is as it is.
Shape = tuple[tuple[str, int], ...]


@dataclass(frozen=True)
class BootConfig:
    """Holds everything that can change only by booting, or by giving the device a new IOMMU domain."""

    variant: Variant
    kernel: str
    setting: str
    cores: int = 1  # of each guest or domain
    sidecore_cpu: Value = "near"
    sidecore_sleep_us: int = 0
    device: str = devices.NIC  # the one whose domain has the variant
    shape: Shape = ()

    @property
    def rules(self) -> "Setting":
        return catalogue()[self.setting]

    @property
    def hypervisor(self) -> str | None:
        return self.rules.hypervisor

    @property
    def has_guest(self) -> bool:
        return self.rules.has_guest

    @property
    def has_poller(self) -> bool:
        """Whether a core of its own emulates the guest's IOMMU."""
        return self.rules.has_poller and self.variant.group_type != "none"

    @property
    def machine(self) -> "BootConfig":
        return self.rules.machine(self)

    @property
    def switch_group(self) -> str | None:
        """Names the configurations that can follow this one with no reboot. None if it needs its own boot."""
        has_iommu = self.variant.group_type not in (None, "none")
        defers_in_caching_mode = ("DEFER_IN_CACHING_MODE", "on") in self.variant.tunables
        is_read_at_boot = defers_in_caching_mode or self.variant.own_parameters
        if not has_iommu or self.hypervisor or is_read_at_boot:
            return None
        of_device = [self.device] if self.device != devices.NIC else []
        return ", ".join([self.kernel, *of_device, *(f"{name}={value}" for name, value in self.shape)])

    @property
    def seen_by_linux(self) -> Variant:
        return self.rules.seen_by_linux(self.variant)

    @property
    def label(self) -> str:
        """Names the variant, and whatever differs from the defaults."""
        changed = [tunable for tunable in self.variant.tunables if tunable not in self.variant.defaults]
        usual = vars(type(self)(self.variant, self.kernel, NATIVE, shape=self.shape))
        differing = ((name, value) for name, value in vars(self).items() if value != usual[name])
        changed += [(devices.NAME if name == "device" else name.upper(), value) for name, value in differing]
        return " ".join([self.variant.name, *(f"{name}={value}" for name, value in changed)])

    def __str__(self) -> str:
        return self.label if self.kernel == CURRENT else f"{self.label} on {self.kernel}"


class Setting:
    """One value of SETTING. Here the DUT is the machine itself; `hosted.Hosted` adds a hypervisor."""

    name: str
    hypervisor: str | None = None
    has_guest = False  # if not, the DUT is the system that the machine boots
    has_poller = False
    keeps_host = False  # whether the next guest can start without a boot of the machine
    variables: Mapping[str, Variable] = {}  # its own, which the points of other settings do not have
    defaults: Mapping[str, Value] = {}  # of its own variables, and of tunables

    def configure(self, config: BootConfig, variables: Variables) -> BootConfig:
        """Adds what it takes from a point's variables."""
        return config

    def machine(self, config: BootConfig) -> BootConfig:
        """Gives what the DUT's machine itself boots."""
        return config

    def seen_by_linux(self, variant: Variant) -> Variant:
        """Gives the variant as the DUT's kernel must report it."""
        return variant

    def obstacle(self, config: BootConfig, variables: Variables) -> str | None:
        """Says why a point cannot be measured in this setting, on any machine."""
        return None

    def xen_parameters(self, config: BootConfig, guest_memory_mib: int) -> list[str]:
        """Gives Xen's boot parameters. With any, the machine boots Xen and then Linux."""
        return []

    def pending_builds(self) -> list[str]:
        """Lists what `host_files` has yet to build."""
        return []

    def host_files(self, scratch: Path) -> list[Path]:
        """Gives the files that the machine needs to start a guest, and builds them unless they are cached."""
        return []


@functools.cache
def catalogue() -> dict[str, Setting]:
    """Finds every setting. Each module of virt/settings gives its own in SETTINGS."""
    found: list[Setting] = []
    settings = importlib.import_module(f"{__package__}.virt.settings")
    for module in pkgutil.iter_modules(settings.__path__, f"{settings.__name__}."):
        found += importlib.import_module(module.name).SETTINGS
    return {setting.name: setting for setting in sorted(found, key=lambda setting: setting.name)}


def setting_of(variables: Variables) -> Setting:
    return catalogue()[str(variables.get("SETTING", NATIVE))]


def boot_config(variables: Variables, known: Catalogue | None = None, shape: Shape = ()) -> BootConfig:
    """Gives a point's configuration. `known` has its variant, unless that is a shipped one."""
    variant = (known or variants.catalogue())[str(variables["VARIANT"])].tuned(variables)
    setting = setting_of(variables)
    kernel, device = str(variables["KERNEL"]), devices.of(variables)
    config = BootConfig(variant, kernel, setting.name, device=device, shape=shape)
    return setting.configure(config, variables)
