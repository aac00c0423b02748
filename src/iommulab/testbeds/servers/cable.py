"""Proves that the two test NICs reach each other, before a night is spent on them."""

import json
import shlex
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from iommulab.hosts import facts
from iommulab.support import text
from iommulab.support.errors import LabError
from iommulab.testbeds.servers.server import Server

_USUAL_MTU = 1500


def prove(dut: Server, generator: Server) -> None:
    assert dut.nic and generator.nic
    address, interface = dut.listed.address.ip, generator.nic.name
    mac = facts.neighbour_mac(address, generator.endpoint, interface)
    if not mac:
        raise LabError(
            f"{interface} on {generator.name} does not reach {dut.nic.name} on {dut.name}; check the cable"
        )
    if mac != dut.nic.mac:
        raise LabError(
            f"{mac} answers for {address}, not the test NIC of {dut.name}; choose another iommulab_address"
        )


def too_large(dut: Server, generator: Server, mtus: Collection[int]) -> list[int]:
    """Lists the MTUs that both NICs take, but whose frames are lost between them in either direction."""
    if max(mtus, default=0) <= _USUAL_MTU:
        return []
    most = min(map(_largest_mtu, (dut, generator)))
    sizes = sorted({_USUAL_MTU, *(mtu for mtu in mtus if _USUAL_MTU < mtu <= most)})
    program = text.read(Path(__file__).with_name("frame_probe.py"))

    def hear(server: Server, peer: Server) -> int:
        assert server.nic and peer.nic
        command = shlex.join(["python3", "-c", program, server.nic.name, peer.nic.mac, *map(str, sizes)])
        return int(server.endpoint.run(command, root=True))

    with ThreadPoolExecutor() as pool:
        carried = min(pool.map(hear, (dut, generator), (generator, dut)))
    if not carried:
        raise LabError(f"the test link does not come up at MTU {sizes[-1]}")
    return [size for size in sizes if size > carried]


def _largest_mtu(server: Server) -> int:
    assert server.nic
    (link,) = json.loads(server.endpoint.run(f"ip -json -details link show dev {server.nic.name}"))
    return int(link.get("max_mtu") or 65535)
