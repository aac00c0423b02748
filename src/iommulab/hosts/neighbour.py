"""Who answers for an address on the test link."""

from iommulab.hosts.ssh import Endpoint
from iommulab.support import shell_files

_SECONDS = 60  # a 100G link can take half of this to train


def mac_of(address: object, asker: Endpoint, interface: str) -> str | None:
    """By ARP, which passes every firewall and tells which NIC answered."""
    script = shell_files.call(__file__, "find_neighbour.sh", address, interface, _SECONDS)
    answer = asker.run(script, root=True).split()
    return answer[answer.index("lladdr") + 1] if answer else None
