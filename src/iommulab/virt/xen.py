"""Xen's own command line."""

from iommulab.model.variants import BootConfig

# By variant: the parameters, and the mode that Xen must then report for dom0.
DOM0_IOMMU = {
    "off": (("iommu=no",), "none"),
    "passthrough": (("iommu=on", "dom0-iommu=no-strict"), "relaxed"),
    "strict": (("iommu=on", "dom0-iommu=strict"), "strict"),
}
COMMON = (
    # Scrubbing would run beside the measurement. The other two are the tuning that dom0 cannot do.
    *("bootscrub=off", "cpufreq=xen:performance", "max_cstate=1"),
    # The IOMMU's mode and its faults are logged below the default level.
    *("loglvl=all", "conring_size=256k"),
)


def parameters(config: BootConfig, guest_memory_mib: int) -> list[str]:
    dom0 = f"{2 * guest_memory_mib}M"
    return [
        *DOM0_IOMMU[config.variant.name][0],
        *(f"dom0_mem={dom0},max:{dom0}", f"dom0_max_vcpus={config.cores}", "dom0_vcpus_pin"),
        *COMMON,
    ]


def variant_found(dom0_iommu: str) -> str:
    return next(name for name, (_, mode) in DOM0_IOMMU.items() if mode == dom0_iommu)
