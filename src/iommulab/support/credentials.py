"""Keeps secrets out of records and messages: a vault's, a script's, and those of a kernel's command line."""

import dataclasses
import os
import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from iommulab.support.errors import InputError
from iommulab_analysis.store.records import Boot, Run

_Record = TypeVar("_Record", Run, Boot)

# These variables of an inventory can hold a password in any form, so their text is never shown or stored.
COMMANDS = ("iommulab_power_cycle", "iommulab_console_log")

_HIDDEN = "***"
_SECRET = re.compile(
    r"""(?xi)
    ( (?:(?<!by)pass|passw(?:or)?d|passphrase|pwd?|secret|token|key|credential(?:_binary)?)= )
        (?:"[^"]*"|\S+)
    | ( ://[^\s/:@]*: | iscsi: ) [^\s/@]+ (?=@)
    """
)
_SECRET_NAME = re.compile(
    r".*(PASSW(OR)?D|PASSPHRASE|SECRET|TOKEN|CREDENTIALS?|_PASS|_PWD?|(API|ACCESS|AUTH|PRIVATE|SECRET)_?KEY)",
    re.IGNORECASE,
)
# A shorter secret is a part of too many other words, and is hidden only where it stands alone.
_SHORTEST_PART = 5
# The other fields are iommulab's own words, hashes and read-backs, which a vault may have as well.
_FREE_TEXT = ("reason", "unmeasured", "kernel_warnings", "testbed", "hosts", "failure", "log")
_known_secrets: set[str] = set()


def is_name_of_secret(name: str) -> bool:
    return bool(_SECRET_NAME.fullmatch(name))


def keep_secret(value: object) -> None:
    """Hides every text in this value from all later records and messages."""
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            keep_secret(part)
    elif isinstance(value, str) or (isinstance(value, int) and len(str(value)) > _SHORTEST_PART):
        _known_secrets.update(filter(None, map(str.strip, str(value).splitlines())))


def from_environment(names: Iterable[str]) -> dict[str, str]:
    """Reads the values that `--secret` names, which are hidden from now on."""
    for name in names:
        if name not in os.environ:
            raise InputError(f"--secret {name}: the environment has no such variable; export it first")
        keep_secret(os.environ[name])
    return {name: os.environ[name] for name in names}


def hide(text: str) -> str:
    return _SECRET.sub(lambda found: (found[1] or found[2]) + _HIDDEN, hide_known(text))


def hide_known(text: str) -> str:
    for secret in sorted(_known_secrets, key=len, reverse=True):
        text = text.replace(secret, _HIDDEN) if len(secret) >= _SHORTEST_PART else hide_words(text, [secret])
    return text


def hide_words(text: str, words: Iterable[str]) -> str:
    """Hides each where it stands alone, or as a value."""
    for word in words:
        text = re.sub(rf"""(?<![^\s'"=:]){re.escape(word)}(?![^\s'",;@])""", _HIDDEN, text)
    return text


def hide_in(record: _Record) -> _Record:
    hidden = {name: _hidden(value, hide) for name, value in vars(record).items() if name in _FREE_TEXT}
    return dataclasses.replace(record, **hidden)


def hide_known_in(raw: dict[str, Any] | None) -> Any:
    """Hides the secrets that iommulab was given in a run's raw output, and changes nothing else."""
    return _hidden(raw, hide_known) if _known_secrets else raw


def _hidden(value: Any, in_text: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _hidden(part, in_text) for key, part in value.items()}
    if isinstance(value, list):
        return [_hidden(part, in_text) for part in value]
    return in_text(value) if isinstance(value, str) else value
