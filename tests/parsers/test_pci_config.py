import random
import struct

import pytest

from iommulab.parsers import pci_config

AER, ATS = 0x01, 0x0F


def listing(*capabilities):
    """Each capability is its offset, its id, the next one's offset and its control word."""
    space = bytearray(4096)
    for offset, number, following, control in capabilities:
        struct.pack_into("<IHH", space, offset, number | 1 << 16 | following << 20, 0, control)
    return "\n".join(" " + space[line : line + 16].hex(" ") for line in range(0, 4096, 16))


@pytest.mark.parametrize(
    ("capabilities", "expected"),
    [
        ([(0x100, AER, 0x480, 0), (0x480, ATS, 0, 0x8000)], True),
        ([(0x100, AER, 0x480, 0x8000), (0x480, ATS, 0, 0x001F)], False),
        ([(0x100, AER, 0, 0), (0x480, ATS, 0, 0x8000)], False),
        ([(0x100, AER, 0x200, 0), (0x200, AER, 0x100, 0)], False),
        ([], False),
    ],
)
def test_ats_is_on_only_if_the_list_leads_to_its_enable_bit(capabilities, expected):
    assert pci_config.has_ats_on(listing(*capabilities)) is expected


@pytest.mark.parametrize("readable", [0, 64, 256])
def test_ats_is_unknown_without_the_extended_space(readable):
    assert pci_config.has_ats_on(bytes(readable).hex(" ")) is None


def test_any_content_gives_an_answer():
    spaces = [b"\xff" * 4096, *(random.Random(seed).randbytes(4096) for seed in range(200))]
    assert {type(pci_config.has_ats_on(space.hex(" "))) for space in spaces} == {bool}
