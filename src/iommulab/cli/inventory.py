from argparse import Namespace
from typing import Any

import yaml

from iommulab.cli import output
from iommulab.support import processes
from iommulab.support.errors import InputError
from iommulab.testbeds.inventory.clouds import cloudlab


def main(options: Namespace) -> int:
    if options.cloud == "cloudlab":
        found = cloudlab.inventory(
            options.manifest, options.dut, options.generator, options.link, options.user
        )
    elif options.release:
        return _release(options)
    else:
        found = _chameleon(options)
    if options.reboot:
        found["all"]["vars"]["iommulab_reboot"] = True
    if options.json:
        output.print_json(found)
    else:
        print(yaml.safe_dump(found, sort_keys=False, explicit_start=True), end="")
    return 0


def _name(options: Namespace) -> str:
    return options.name or f"iommulab-{processes.user()}"


def _chameleon(options: Namespace) -> dict[str, Any]:
    if bool(options.node_type) != bool(options.key):
        raise InputError("a launch needs both --node-type and --key")
    from iommulab.testbeds.inventory.clouds import chameleon

    if options.node_type:
        request = chameleon.Request(options.node_type, options.key, options.hours, options.image)
        chameleon.launch(_name(options), request)
    return chameleon.inventory(_name(options))


def _release(options: Namespace) -> int:
    from iommulab.testbeds.inventory.clouds import chameleon

    deleted = chameleon.release(_name(options))
    if options.json:
        output.print_json({"deleted": deleted})
    else:
        print(f"deleted: {', '.join(deleted) or 'nothing'}")
    return 0
