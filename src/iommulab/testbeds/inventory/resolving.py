"""Has Ansible expand the templates and open the vault strings among the variables that iommulab reads."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from iommulab.hosts import ansible
from iommulab.support import credentials, processes
from iommulab.support.errors import InputError
from iommulab.testbeds.inventory import files

_READ = re.compile(
    r"iommulab_\w+|ansible_(connection|(ssh_)?(host|port|user|private_key_file)|ssh_(common_|extra_)?args)"
)
_VAULT = "__ansible_vault"


def resolve(inventory: Path, variables: Mapping[str, dict[str, Any]]) -> None:
    """Replaces the values in each host's variables. Those of other playbooks stay as they are."""
    in_vault_files = _names_in_vault_files(inventory)
    for of_host in variables.values():
        for name in of_host.keys() & in_vault_files:
            credentials.keep_secret(of_host[name])
    wanted = {
        host: [name for name, value in of_host.items() if _READ.fullmatch(name) and _needs_ansible(value)]
        for host, of_host in variables.items()
    }
    if not any(wanted.values()):
        return
    # A template may have any of these in it.
    secret = {
        host: [name for name, value in of_host.items() if _VAULT in str(value) or name in in_vault_files]
        for host, of_host in variables.items()
    }
    asked = [
        {"host": host, "name": name}
        for host, names in wanted.items()
        for name in (dict.fromkeys([*names, *secret[host]]) if names else ())
    ]
    results: list[Mapping[str, Any]] = []
    with processes.scratch_folder() as scratch:
        ansible.run_playbook(
            "resolve",
            scratch,
            [inventory],
            {"resolve_variables": asked},
            on_result=lambda _, result: results.extend(result["results"]),
        )
    for question, result in zip(asked, results, strict=True):
        host, name = question["host"], question["name"]
        if "ansible_facts" in result:
            value = json.loads(result["ansible_facts"]["resolved"].removeprefix("json:"))
            if name in secret[host]:
                credentials.keep_secret(value)
            if name in wanted[host]:
                variables[host][name] = value
        elif name in wanted[host]:
            raise InputError(f"{files.place(inventory, host, name)}: {host}: {name}: {_cause(name, result)}")


def _names_in_vault_files(inventory: Path) -> set[str]:
    """Names the variables of encrypted files, which Ansible lists like any others."""
    opened = "\n".join(map(ansible.vault_text, filter(Path.is_file, files.of(inventory))))
    return set(re.findall(r"""(\w+)["']?\s*[:=]""", opened))


def _needs_ansible(value: object) -> bool:
    return any(mark in str(value) for mark in ("{{", "{%", _VAULT))


def _cause(name: str, result: Mapping[str, Any]) -> str:
    said = str(result.get("msg", "Ansible gave no value")).rpartition("failed: ")[2]
    if re.search("vault|decrypt", said, re.IGNORECASE):
        return "Ansible cannot open its vault; name the password's file in ANSIBLE_VAULT_PASSWORD_FILE"
    return "Ansible cannot expand it" + ("" if name in credentials.COMMANDS else f": {said}")
