"""Progress messages. Modules log them, and whoever starts the work says where they are shown."""

import functools
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, ParamSpec, TypeVar

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

# For each thread, since each pair's messages have that pair's name before them.
_show: ContextVar[Callable[[str], object] | None] = ContextVar("show", default=None)


class _Shower(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if show := _show.get():
            show(record.getMessage())


_logger = logging.getLogger("iommulab")
_logger.setLevel(logging.INFO)
_logger.addHandler(_Shower())


@contextmanager
def shown_by(show: Callable[[str], object]) -> Iterator[None]:
    """Hands what this thread logs to a function."""
    token = _show.set(show)
    try:
        yield
    finally:
        _show.reset(token)


def accepts_say(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """For a function that in release 0.1 took a callback `say`. One that is given still gets the messages."""

    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> _Result:
        say = options.pop("say", None) or next(filter(callable, arguments), None)
        if say is None:
            return function(*arguments, **options)
        with shown_by(say):
            return function(*(argument for argument in arguments if argument is not say), **options)

    return call
