"""Reads a PCI Express device's configuration space, as `od -An -v -tx1` prints it."""

_FIRST_EXTENDED, _SIZE = 0x100, 0x1000
_ATS, _ATS_CONTROL, _ATS_ENABLE = 0x0F, 6, 0x8000


def has_ats_on(listing: str) -> bool | None:
    """Says whether the device caches translations itself. None if the extended space was not readable."""
    space = bytes.fromhex(listing)
    if len(space) < _SIZE:
        return None
    offset = _extended_capabilities(space).get(_ATS)
    return offset is not None and bool(_word(space, offset + _ATS_CONTROL) & _ATS_ENABLE)


def _extended_capabilities(space: bytes) -> dict[int, int]:
    """Gives each capability's offset by its id."""
    ids, offset = dict[int, int](), _FIRST_EXTENDED
    while offset >= _FIRST_EXTENDED and offset not in ids:
        ids[offset] = _word(space, offset)
        offset = _word(space, offset + 2) >> 4 & ~3
    return {capability: offset for offset, capability in ids.items()}


def _word(space: bytes, offset: int) -> int:
    return int.from_bytes(space[offset : offset + 2], "little")
