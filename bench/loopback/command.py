"""iommulab's command line for loopback hosts. They share this machine's files, so no role may run on them."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NoReturn

from iommulab import cli, testbeds
from iommulab.remote import ansible
from iommulab.remote.ssh import Endpoint
from iommulab.testbeds.servers import ServersTestbed


class LoopbackTestbed(ServersTestbed):
    def provision(self) -> int:
        self._is_provisioned = True
        return 0

    def prepare(self, endpoints: Mapping[str, Endpoint], scratch: Path) -> dict[str, dict[str, str]]:
        return {}


def _refuse(name: str, *_: object, **__: object) -> NoReturn:
    raise RuntimeError(f"the playbook {name} must not run on a loopback host")


if __name__ == "__main__":
    testbeds.KINDS["servers"] = LoopbackTestbed
    ansible.run_playbook = _refuse
    sys.exit(cli.main())
