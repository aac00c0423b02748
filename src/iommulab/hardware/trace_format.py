"""How QEMU reports what an emulated IOMMU does."""

from abc import ABC, abstractmethod
from typing import ClassVar, Protocol

EVERY_DOMAIN = b""


class Listener(Protocol):
    """Devices and domains are named as the trace names them."""

    def translated(self, device: bytes, domain: bytes, address: int, is_hit: bool, is_huge: bool) -> None: ...

    def commanded(self, domain: bytes) -> None:
        """One invalidation, whose effect follows."""

    def invalidated(self, domain: bytes, address: int, pages_order: int, only_leaves: bool) -> None: ...

    def flushed(self, domain: bytes) -> None: ...


class TraceFormat(ABC):
    """Reads one trace. What an event means can depend on the lines before it."""

    events: ClassVar[tuple[str, ...]]

    def __init__(self, listener: Listener) -> None:
        self._listener = listener

    @abstractmethod
    def feed(self, lines: bytes) -> None:
        """Takes whole lines."""
