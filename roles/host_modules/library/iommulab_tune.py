"""Stops apt's timers and applies tuning choices, once the old values are in the journal."""

from typing import Any

from ansible.module_utils import iommulab_host, iommulab_services, iommulab_tuning
from ansible.module_utils.iommulab_journal import Journal
from ansible.module_utils.iommulab_shell import HostError, serve


def tune(choices: dict[str, object], required: list[str], finder: str) -> dict[str, Any]:
    journal = Journal().require()
    nic = iommulab_host.nic_at(journal.content["nic"], finder)
    groups = iommulab_host.groups(nic)
    journal.record_values(iommulab_host.read_all(nic))

    def read(group: str) -> dict[str, str]:
        # Once more, for an earlier choice can have brought new cores or interrupts.
        journal.record_values({group: (found := groups[group].read())})
        return found

    changed, outcomes = iommulab_services.stop_upgrades(), {}
    for name in (name for name in iommulab_tuning.ORDER if name in choices):
        choice = {"True": "on", "False": "off"}.get(str(choices[name]), str(choices[name]))
        if nic and name == "pause":
            nic.await_carrier()  # a negotiation that is still under way would turn it back on
        keys, refusals = 0, list[str]()
        for group, values in iommulab_tuning.wanted(name, choice, read, nic):
            moved, refused = groups[group].apply(values)
            changed, keys = changed or moved, keys + len(values)
            refusals += [why for key, why in refused.items() if key not in iommulab_tuning.OPTIONAL_KEYS]
        outcomes[name] = f"refused: {refusals[0]}" if refusals else choice if keys else "absent"
        # No service or firewall is as good as a stopped or open one.
        if name in required and outcomes[name] != choice and (keys or name not in ("irqbalance", "firewall")):
            raise HostError(f"{name} cannot be {choice} here; it is {outcomes[name]}")
    return {"changed": changed, "tuning": outcomes}


if __name__ == "__main__":
    serve(tune, choices="dict", required="list", finder="str")
