"""Whether a NIC's driver keeps its receive buffers mapped, by what it was seen to do."""

# Less than a map for each packet shows that mappings are used again. Under RX_REMAP, two buffers may
# share a page's one mapping. Both limits leave a tenth or more for the batches in which drivers refill.
_FEWEST_MAPS_PER_PACKET, _FEWEST_WHEN_REMAPPING = 0.9, 0.4


def stay_mapped(maps_per_packet: float, remaps: bool) -> bool:
    return maps_per_packet < (_FEWEST_WHEN_REMAPPING if remaps else _FEWEST_MAPS_PER_PACKET)


def describe(maps_per_packet: float, remaps: bool) -> str:
    fate = "stay mapped" if stay_mapped(maps_per_packet, remaps) else "are unmapped after use"
    return f"receive buffers {fate}: the driver made {maps_per_packet:.2f} maps for each packet"
