"""Takes the test NIC from whoever manages it and, if asked, out of translation."""

from typing import Any

from ansible.module_utils import iommulab_host, iommulab_managers, iommulab_translation
from ansible.module_utils.iommulab_journal import Journal
from ansible.module_utils.iommulab_nic import Nic
from ansible.module_utils.iommulab_shell import HostError, serve


def take(finder: str, passthrough: bool) -> dict[str, Any]:
    journal = Journal().require()
    nic = Nic(journal.content["nic"], finder)
    journal.record_values(iommulab_host.read_all(nic))
    managers = iommulab_managers.group(nic.name)
    changed, refusals = managers.apply(dict.fromkeys(managers.read(), iommulab_managers.TAKEN))
    if refusals:
        raise HostError(f"{nic.name} cannot be taken for the campaign: {'; '.join(refusals.values())}")
    if passthrough:
        changed |= iommulab_translation.stop(journal, nic.device, nic.name)
    return {"changed": changed}


if __name__ == "__main__":
    serve(take, finder="str", passthrough="bool")
