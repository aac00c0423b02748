"""iommulab's command line for loopback hosts. They share this machine's files, so no role may run on them."""

import sys
from collections.abc import Mapping
from typing import NoReturn

from iommulab import cli
from iommulab.hosts import ansible
from iommulab.hosts.ssh import Endpoint
from iommulab.testbeds import catalogue as testbeds
from iommulab.testbeds.servers.running import OpenServers
from iommulab.testbeds.servers.testbed import ServersTestbed


class _OpenLoopback(OpenServers):
    def provision(self) -> int:
        self._is_provisioned = True
        return 0

    def prepare(self, endpoints: Mapping[str, Endpoint]) -> dict[str, dict[str, str]]:
        return {}


class LoopbackTestbed(ServersTestbed):
    opens_as = _OpenLoopback


def _refuse(name: str, *_: object, **__: object) -> NoReturn:
    raise RuntimeError(f"the playbook {name} must not run on a loopback host")


if __name__ == "__main__":
    testbeds.KINDS["servers"] = LoopbackTestbed
    ansible.run_playbook = _refuse
    sys.exit(cli.main())
