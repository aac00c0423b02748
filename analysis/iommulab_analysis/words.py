"""Values as words. In YAML a bare `off` is the variant's name, and only true and false are booleans."""

from typing import Any

import yaml


class _Loader(yaml.CSafeLoader):
    pass


def _word_or_boolean(loader: _Loader, node: yaml.ScalarNode) -> str | bool:
    word: str = node.value.lower()
    return {"true": True, "false": False}.get(word, word)


_Loader.add_constructor("tag:yaml.org,2002:bool", _word_or_boolean)


def load(content: str) -> Any:
    return yaml.load(content, _Loader)


def plain(value: object) -> str:
    """A value as it was given: pandas makes floats of whole numbers in a column with gaps."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
