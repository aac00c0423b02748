"""Runs Ansible: playbooks through ansible-runner, and its reader of inventories."""

import configparser
import json
import os
import re
import signal
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from iommulab.support import paths, processes, reaper, text
from iommulab.support.errors import InputError, LabError

_FAILURE_EVENTS = ("runner_on_failed", "runner_on_unreachable")
_CLOSED = re.compile(r"(Shared c|C)onnection to \S+ closed\.\s*")
# Ansible names the file and the line, and then quotes the lines around it, which may hold a password.
_QUOTED_SOURCE = re.compile(r"^ *\d+ .*\n|^ *\^.*\n|(?<=host definition) '.*(?=:)|, got: .*", re.M)

# Takes a host's name, and what a task returned there that did not end the play.
OnResult = Callable[[str, Mapping[str, Any]], object]


def _environment() -> dict[str, str]:
    return {
        # An installed copy may be run without its environment being activated.
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)]),
        "LC_ALL": "C.UTF-8",
        "ANSIBLE_NOCOLOR": "1",
        "ANSIBLE_INTERNAL_POLL_INTERVAL": "0.01",  # the default takes a twentieth of a core from a build
        "ANSIBLE_PIPELINING": "1",
        "ANSIBLE_SSH_USETTY": "0",
        "ANSIBLE_HOST_KEY_CHECKING": "1",
        "ANSIBLE_PYTHON_INTERPRETER": "auto_silent",
        "ANSIBLE_ROLES_PATH": str(paths.shipped("roles")),
    } | _vault_settings()


def _vault_settings() -> dict[str, str]:
    """Finds the vault's password file, since a playbook runs where the user's ansible.cfg is not."""
    config = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=";")
    with suppress(configparser.Error, UnicodeError):  # Ansible itself says what is wrong with it
        config.read("ansible.cfg", "utf-8")
    name = "ANSIBLE_VAULT_PASSWORD_FILE"
    file = os.environ.get(name) or config.get("defaults", "vault_password_file", fallback="")
    return {name: str(Path(file).expanduser().absolute())} if file else {}


def _run(argv: list[str], **settings: str) -> subprocess.CompletedProcess[bytes]:
    environment = {**os.environ, **_environment(), **settings}
    return subprocess.run(argv, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=False)


def list_inventory(path: Path) -> dict[str, Any]:
    """Lists an inventory's groups and host variables, as `ansible-inventory --list` does."""
    with tempfile.TemporaryDirectory() as folder:
        readable = str(_readable(path, Path(folder)))
        process = _run(
            ["ansible-inventory", "--list", "--inventory", readable],
            ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED="1",
        )
    if process.returncode:
        cause = _QUOTED_SOURCE.sub("", text.printed(process.stderr)).strip().replace(readable, str(path))
        raise InputError(f"Ansible cannot read the inventory {path}:\n{cause}")
    listing: dict[str, Any] = json.loads(
        process.stdout, object_hook=lambda mapping: mapping.get("__ansible_unsafe", mapping)
    )
    return listing


def vault_text(file: Path) -> str:
    """Decrypts a vault file. Gives nothing for any other file, or one that the passwords do not open."""
    with file.open("rb") as content:
        if not content.read(16).startswith(b"$ANSIBLE_VAULT;"):
            return ""
    return text.printed(_run(["ansible-vault", "decrypt", "--output", "-", "--", str(file)]).stdout)


def _readable(inventory: Path, scratch: Path) -> Path:
    """Gives a path that Ansible can read: a UTF-8 copy, if the file has a BOM or another encoding."""
    if not inventory.is_file() or (saved := inventory.read_bytes()).startswith((b"#!", b"\x7fELF")):
        return inventory.absolute()
    content, tidy_name = text.decode(saved), inventory.stem + inventory.suffix.lower()
    if (content.encode(), tidy_name) == (saved, inventory.name):
        return inventory.absolute()
    folder = Path(tempfile.mkdtemp(dir=scratch))
    for name in ("group_vars", "host_vars"):
        (folder / name).symlink_to(inventory.absolute().with_name(name))
    (folder / tidy_name).write_text(content, encoding="utf-8")
    return folder / tidy_name


def literal(value: object) -> object:
    """Marks a value so that Ansible expands no template in it."""
    if isinstance(value, Mapping) and "__ansible_unsafe" not in value:
        return {key: literal(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return list(map(literal, value))
    return {"__ansible_unsafe": value} if isinstance(value, str) else value


def run_playbook(
    name: str,
    scratch: Path,
    inventories: Sequence[Path] = (),
    variables: Mapping[str, object] | None = None,
    limit: str | None = None,
    on_result: OnResult | None = None,
) -> int:
    """Runs a shipped playbook with literal variables, and returns how many tasks changed something."""
    import ansible_runner

    failures: list[str] = []

    def note(event: dict[str, Any]) -> bool:
        is_ignored = event.get("event") == "runner_on_failed" and event["event_data"].get("ignore_errors")
        if on_result and (is_ignored or event.get("event") == "runner_on_ok"):
            on_result(event["event_data"]["host"], event["event_data"]["res"])
        elif event.get("event") in _FAILURE_EVENTS:
            data = event["event_data"]
            result = data.get("res", {})
            # With a terminal, a script's complaint is in stdout, and stderr is OpenSSH's.
            if _CLOSED.fullmatch(result.get("stderr") or ""):
                result["stderr"] = result.get("stdout")
            # A module that could not start has its cause only in module_stderr.
            told = result.get("stderr") or f"{result.get('module_stderr', '')}\n{result.get('msg', '')}"
            cause = text.last_lines(told, 5)
            failures.append(f"'{data.get('task')}' failed on {data.get('host')}: {cause}")
        return True

    with tempfile.TemporaryDirectory(dir=scratch) as private:
        runner = ansible_runner.interface.init_runner(
            private_data_dir=private,
            playbook=str(paths.shipped(f"playbooks/{name}.yml")),
            inventory=[str(_readable(path, Path(private)).resolve()) for path in inventories] or None,
            extravars=literal(variables or {}),
            envvars=_environment(),
            settings={"pexpect_timeout": 0.2},
            limit=limit,
            event_handler=note,
            # Without a callback of ours, ansible-runner takes over SIGINT and SIGTERM for good.
            cancel_callback=lambda: False,
            quiet=True,
        )
        _run_reaped(runner, Path(private, "reaper.pid"))
        if runner.rc:
            with runner.stdout as output:
                raise LabError(f"Ansible: {'; '.join(failures) or text.last_lines(output.read(), 8)}")
        return sum(runner.stats["changed"].values())


def _run_reaped(runner: Any, pid_file: Path) -> None:
    runner.config.command[:0] = [sys.executable, "-P", "-m", reaper.__name__, str(pid_file)]
    try:
        runner.run()
    except BaseException:
        # After Ctrl-C, this play must be over before the one that restores begins.
        with suppress(OSError, ValueError):
            processes.poll(pid_file.exists, 2)
            pid = int(pid_file.read_text())
            if pid in processes.descendants(os.getpid()):
                os.kill(pid, signal.SIGTERM)
                processes.poll(lambda: not processes.is_running(pid), 3 * reaper.GRACE_SECONDS)
        raise
