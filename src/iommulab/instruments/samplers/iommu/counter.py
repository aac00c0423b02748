"""What every source of hardware counts offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Sample:
    text: str
    began: float  # by time.monotonic
    ended: float


class Counter(ABC):
    source: str  # as each run records it
    command: str  # prints samples until it is killed
    idle_samples = 0  # whole ones that `counts` needs before the workload, and again after it

    def proof(self) -> dict[str, object]:
        """What a run's record says of where its counts came from."""
        return {"iotlb_source": self.source}

    @abstractmethod
    def starts_sample(self, line: str) -> bool: ...

    @abstractmethod
    def counts(self, samples: Sequence[Sample], payload_bytes: float | None = None) -> list[dict[str, float]]:
        """Each sample's misses and, where known, hits, invalidations and walk_reads. ToolError if unsound."""
