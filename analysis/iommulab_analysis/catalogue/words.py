"""Reads YAML, and puts values into words. A bare `off` is a word, and only true and false are booleans."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import yaml

_MOST_VALUES = 200_000


class _Loader(yaml.CSafeLoader):
    pass


def _word_or_boolean(loader: _Loader, node: yaml.ScalarNode) -> str | bool:
    word: str = node.value.lower()
    return {"true": True, "false": False}.get(word, word)


_Loader.add_constructor("tag:yaml.org,2002:bool", _word_or_boolean)


def why_too_large(content: str) -> str:
    """Says why a text is too large, or nothing. Aliases can make a few lines stand for billions of values."""
    sizes: dict[str, int] = {}
    open_nodes: list[tuple[str | None, int]] = []  # each one's anchor, and the count at its start
    count = 0
    with suppress(yaml.YAMLError):  # whoever reads it says what is wrong
        for event in yaml.parse(content if "*" in content else "", _Loader):
            if isinstance(event, yaml.CollectionStartEvent):
                open_nodes.append((event.anchor, count))
            elif isinstance(event, yaml.CollectionEndEvent):
                anchor, start = open_nodes.pop()
                sizes[anchor or ""] = count - start
            elif isinstance(event, yaml.AliasEvent):
                is_within_itself = any(anchor == event.anchor for anchor, _ in open_nodes)
                count += _MOST_VALUES if is_within_itself else sizes.get(event.anchor or "", 0)
            if (count := count + 1) > _MOST_VALUES:
                return f"with its aliases it holds over {_MOST_VALUES:,} values, which is the limit"
    return ""


def load(content: str) -> Any:
    if reason := why_too_large(content):
        raise yaml.YAMLError(reason)
    return yaml.load(content, _Loader)


def plain(value: object) -> str:
    """Writes a value as it was given: pandas makes floats of whole numbers in a column with gaps."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."


def kind(is_emulated: bool | None, is_simulated: bool | None) -> str:
    return "simulated" if is_simulated else "emulated" if is_emulated else ""


def testbed(name: str, is_emulated: bool | None, is_simulated: bool | None) -> str:
    return f"{name} ({kind(is_emulated, is_simulated)})" if is_emulated else name


def listed(names: Sequence[str]) -> str:
    """Joins names as in `a, b and c`."""
    *others, last = names or [""]
    return f"{', '.join(others)} and {last}" if others else last
