"""Keeps passwords out of records. A kernel's command line can hold them, and errors repeat it."""

import dataclasses
import itertools
import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from iommulab_analysis.records import Boot, Run

_Record = TypeVar("_Record", Run, Boot)

_HIDDEN = "***"
_SECRET = re.compile(
    r"""(?xi)
    ( (?:passw(?:or)?d|passphrase|rootpw|secret|token|api_?key|set_credential(?:_binary)?)= ) (?:"[^"]*"|\S+)
    | ( ://[^\s/:@]*: | iscsi: ) [^\s/@]+ (?=@)
    """
)
_PASSWORD_FLAGS = ("-P", "-p", "--password")
_SHORTEST_SECRET = 5
_known_secrets: set[str] = set()  # from the inventory's vault


def keep_secret(value: str) -> None:
    """From now on, no record holds it. A very short one is a part of too many other words."""
    if len(value := value.strip()) >= _SHORTEST_SECRET:
        _known_secrets.add(value)


def hide(text: str) -> str:
    return _SECRET.sub(lambda found: (found[1] or found[2]) + _HIDDEN, _without_known(text))


def _without_known(text: str) -> str:
    for secret in _known_secrets:
        text = text.replace(secret, _HIDDEN)
    return text


def hide_arguments(text: str, command: Sequence[str]) -> str:
    """In what a command printed: its own passwords."""
    secrets = [value for flag, value in itertools.pairwise(command) if flag in _PASSWORD_FLAGS]
    secrets += [word.removeprefix("-P") for word in command if word.startswith("-P")]
    for secret in filter(None, secrets):
        text = text.replace(secret, _HIDDEN)
    return hide(text)


def hide_in(record: _Record) -> _Record:
    """The variables stay, since they are the point."""
    own = {name: _hidden(value, hide) for name, value in vars(record).items() if name != "variables"}
    return dataclasses.replace(record, **own)


def hide_known_in(raw: dict[str, Any] | None) -> Any:
    """A run's raw output stays as it was printed, but for the vault's strings."""
    return _hidden(raw, _without_known) if _known_secrets else raw


def _hidden(value: Any, in_text: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _hidden(part, in_text) for key, part in value.items()}
    if isinstance(value, list):
        return [_hidden(part, in_text) for part in value]
    return in_text(value) if isinstance(value, str) else value
