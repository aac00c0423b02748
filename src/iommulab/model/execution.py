"""What the scripts of one pass printed, and when."""

import time
from dataclasses import dataclass, field


@dataclass
class Output:
    """One script's run. Times are seconds since the point began, on the controller's clock."""

    role: str
    name: str
    command: str
    stdout: str = ""
    stderr: str = ""
    line_times: list[float] = field(default_factory=list)  # when each line of stdout arrived
    exit_status: int | None = None  # None: we ended it


@dataclass
class Execution:
    outputs: list[Output] = field(default_factory=list)
    events: dict[str, float] = field(default_factory=dict)
    failure: str = ""
    unmet_requirement: str = ""
    began: float = field(default_factory=time.monotonic)
