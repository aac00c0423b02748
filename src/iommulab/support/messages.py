"""Routes the modules' log messages to wherever the caller wants progress shown."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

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
