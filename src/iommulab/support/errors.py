"""Defines the failures that reach the user as a message instead of a traceback."""

import difflib
from collections.abc import Iterable


class LabError(Exception):
    """Something failed: a host, a tool or a build."""

    exit_code = 1


class InputError(LabError):
    """The user's options or files are wrong."""

    exit_code = 2


class MismatchError(LabError):
    """A host is not in the state that was asked for."""

    def __init__(self, what: str, asked: object, found: object) -> None:
        super().__init__(f"{what}: asked for {asked}, found {found}")


class BootError(LabError):
    """The DUT did not come up in a configuration, and runs its own kernel again."""

    def __init__(self, message: str, log: str) -> None:
        super().__init__(message)
        self.log = log


class PairLostError(LabError):
    """No later run could succeed on this pair."""


class ToolError(LabError):
    """A tool's output shows a failed run, or cannot be read."""


class DisturbedError(ToolError):
    """Something besides its scripts spoilt the run, so another attempt may succeed."""


class NotMeasurableError(LabError):
    """This testbed lacks something that the point needs."""


def is_misspelt(name: str, choices: Iterable[str], likeness: float = 0.8) -> bool:
    """Whether a name is nearly, but not quite, one of the choices."""
    listed = list(choices)
    return name not in listed and bool(difflib.get_close_matches(name, listed, 1, likeness))


def unknown(kind: str, name: object, choices: Iterable[str], place: str = "") -> InputError:
    """Makes the error for a misspelt name, with the nearest valid choice."""
    by_lowercase = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(str(name).lower(), by_lowercase)
    if close:
        likeness = {
            candidate: difflib.SequenceMatcher(None, candidate, str(name).lower()).ratio()
            for candidate in close
        }
        nearest = sorted(
            by_lowercase[candidate] for candidate in close if likeness[candidate] == likeness[close[0]]
        )
        hint = f"did you mean {' or '.join(map(repr, nearest))}?"
    else:
        hint = f"choose from {', '.join(sorted(by_lowercase.values()))}"
    return InputError(f"{place + ': ' if place else ''}unknown {kind} '{name}'; {hint}")
