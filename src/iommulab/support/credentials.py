"""Keeps passwords out of records. A kernel's command line can hold them, and errors repeat it."""

import dataclasses
import itertools
import re
from collections.abc import Sequence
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


def hide(text: str) -> str:
    return _SECRET.sub(lambda found: (found[1] or found[2]) + _HIDDEN, text)


def hide_arguments(text: str, command: Sequence[str]) -> str:
    """In what a command printed: its own passwords."""
    secrets = [value for flag, value in itertools.pairwise(command) if flag in _PASSWORD_FLAGS]
    secrets += [word.removeprefix("-P") for word in command if word.startswith("-P")]
    for secret in filter(None, secrets):
        text = text.replace(secret, _HIDDEN)
    return hide(text)


def hide_in(record: _Record) -> _Record:
    """The variables stay, since they are the point."""
    own = {name: _hidden(value) for name, value in vars(record).items() if name != "variables"}
    return dataclasses.replace(record, **own)


def _hidden(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _hidden(part) for key, part in value.items()}
    if isinstance(value, list):
        return list(map(_hidden, value))
    return hide(value) if isinstance(value, str) else value
