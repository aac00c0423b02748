"""Says what each campaign ran on, in words."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from iommulab_analysis.catalogue import words
from iommulab_analysis.results import Results
from iommulab_analysis.store.records import Boot
from iommulab_analysis.tables import boot_facts

_ROLES = {"dut": "The DUT", "host": "Its host", "generator": "The generator"}


def in_words(results: Results) -> dict[str, list[str]]:
    """Sentences, by campaign and testbed."""
    found = {}
    for campaign in results.campaigns:
        runs = results.table[results.table.campaign == campaign.name]
        names = dict(zip(runs.boot, runs.testbed, strict=True))
        by_testbed = defaultdict(list)
        for boot in campaign.boots():
            if boot.id in names and boot.hosts:
                by_testbed[names[boot.id]].append(boot)
        for name, boots in by_testbed.items():
            found[f"{name}, in {campaign.name}"] = list(_sentences(boots))
    return found


def _sentences(boots: list[Boot]) -> Iterator[str]:
    yield from _distinct(_emulator(boot.testbed) for boot in boots if boot.testbed.get("qemu"))
    for role, subject in _ROLES.items():
        hosts = [boot.hosts[role] for boot in boots if role in boot.hosts]
        if machines := _distinct(map(_machine, hosts)):
            kernels = _listed(host.get("release") for host in hosts)
            yield f"{subject} is {', or '.join(machines)}. It ran Linux {kernels}."
    if tuning := _distinct(
        f"{key} {value}"
        for boot in boots
        for key, value in boot_facts.machine(boot).get("tuning", {}).items()
    ):
        yield f"It was tuned with {_listed(tuning)}."
    versions = (
        f"{name} {version}"
        for boot in boots
        for host in boot.hosts.values()
        for name, version in host.get("packages", {}).items()
    )
    if packages := _listed(sorted(set(versions))):
        yield f"The hosts had {packages}."
    kinds = Counter(bool(boot.asked.get("switched")) for boot in boots)
    yield f"It was booted {kinds[False]} times, and switched to a variant {kinds[True]} times."
    commits = _distinct(boot.software.get("commit") for boot in boots)
    yield (
        f"The runs were made by iommulab {_listed(boot.software.get('iommulab') for boot in boots)}"
        + (f" at {_listed(commits)}" if commits else "")
        + f", with NPF {_listed(boot.software.get('npf') for boot in boots)}."
    )
    if dirty := sum("dirty" in boot.software.get("commit", "") for boot in boots):
        yield f"{dirty} of the boots came from a tree with changes that were not committed."


def _emulator(testbed: Mapping[str, Any]) -> str:
    if not (constants := testbed.get("simulation")):
        return f"It is emulated by QEMU {testbed['qemu']}."
    listed = words.listed([f"{name}={value}" for name, value in constants.items()])
    return (
        f"It is simulated by QEMU {testbed['qemu']}, with {listed}. docs/simulation.md cites their sources."
    )


def _machine(host: Mapping[str, Any]) -> str:
    driver = host.get("driver", {}).get("driver")
    device = f" and a device driven by {driver}" if driver else ""
    return f"{host.get('cpu')} with {host.get('os')}{device}"


def _distinct(values: Iterable[object]) -> list[str]:
    return [str(value) for value in dict.fromkeys(values) if value]


def _listed(values: Iterable[object]) -> str:
    return words.listed(_distinct(values))
