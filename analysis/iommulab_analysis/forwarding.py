"""Lets modules and names that have moved be imported from where a release had them."""

import importlib
import sys
from collections.abc import Mapping, Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

# For each old module, its new path. For one that was split or changed, each name's `path` or `path:NewName`.
Moves = Mapping[str, str | Mapping[str, str]]


def install(package: str, moves: Moves) -> None:
    """Forwards imports by a table whose paths are all relative to the package."""
    sys.meta_path.insert(0, _Finder(package, moves))


class _Finder(MetaPathFinder):
    def __init__(self, package: str, moves: Moves) -> None:
        self._package = package
        self._moves = {f"{package}.{old}": new for old, new in moves.items()}

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        move = self._moves.get(name)
        if move is None:
            return None
        if isinstance(move, str):
            return ModuleSpec(name, _Alias(f"{self._package}.{move}"))
        spec = PathFinder.find_spec(name, path)
        # An old checkout leaves folders of bytecode, which would pass for packages.
        if spec is None or spec.origin is None:
            spec = ModuleSpec(name, None, is_package=True)
        spec.loader = _WithOldNames(spec.loader, self._package, move)
        return spec


class _Alias(Loader):
    def __init__(self, new_path: str) -> None:
        self._new_path = new_path

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(self._new_path)


class _WithOldNames(Loader):
    """Loads the module if it still exists. An old name is imported only when it is asked for."""

    def __init__(self, own: Loader | None, package: str, homes: Mapping[str, str]) -> None:
        self._own, self._package, self._homes = own, package, homes

    def exec_module(self, module: ModuleType) -> None:
        def find(name: str) -> Any:
            if name not in self._homes:
                raise AttributeError(f"module '{module.__name__}' has no attribute '{name}'")
            path, _, new_name = self._homes[name].partition(":")
            return getattr(importlib.import_module(f"{self._package}.{path}"), new_name or name)

        if self._own:
            self._own.exec_module(module)
        public = [*(name for name in vars(module) if not name.startswith("_")), *self._homes]
        vars(module).update(__getattr__=find, __all__=public, __dir__=lambda: [*vars(module), *self._homes])
