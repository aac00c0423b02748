"""Takes the test NIC from whoever manages it and, if asked, out of translation."""

from typing import Any

from ansible.module_utils import iommulab_host, iommulab_managers, iommulab_translation
from ansible.module_utils.iommulab_journal import Journal
from ansible.module_utils.iommulab_nic import OWNERS_GROUPS, Nic
from ansible.module_utils.iommulab_shell import HostError, serve

# The shortest that bnxt takes. At its usual second, its counters can be two seconds old.
_STATISTICS_MICROSECONDS = 250_000


def take(finder: str, passthrough: bool) -> dict[str, Any]:
    journal = Journal().require()
    nic = Nic(journal.content["nic"], finder)
    journal.record_values(iommulab_host.read_all(nic))
    managers = iommulab_managers.group(nic.name)
    changed, refusals = managers.apply(dict.fromkeys(managers.read(), iommulab_managers.TAKEN))
    if refusals:
        raise HostError(f"{nic.name} cannot be taken for the campaign: {'; '.join(refusals.values())}")
    translates_since = ""
    if passthrough:
        try:
            changed |= iommulab_translation.stop(journal, nic.device, nic.name)
        except HostError as error:
            translates_since = str(error)
    changed |= _set_up(Nic(journal.content["nic"], finder), journal)
    return {"changed": changed, "translates_since": translates_since}


def _set_up(nic: Nic, journal: Journal) -> bool:
    """Gives a driver that has been bound anew its owner's settings again, and keeps its counters fresh."""
    groups, old = nic.groups(), journal.old_values()
    wanted = {name: old.get(name, {}) for name in OWNERS_GROUPS}
    wanted["statistics"] = {
        key: str(min(int(period), _STATISTICS_MICROSECONDS))
        for key, period in groups["statistics"].read().items()
    }
    # Another kernel's driver may refuse one. If the link then stays down, the controller says so.
    changes = [groups[name].apply(values)[0] for name, values in wanted.items()]
    return any(changes)


if __name__ == "__main__":
    serve(take, finder="str", passthrough="bool")
