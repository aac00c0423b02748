"""The proof that a design of buffers was at work: that it copied, batched or sent from its pool."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from iommulab.instruments.controls.base import Answers, Comparisons, Control
from iommulab.instruments.controls.domain import Domain
from iommulab.model.devices import LAB_FOLDER, Device
from iommulab.model.point import Variables
from iommulab.model.reading import Reading
from iommulab.support.errors import MismatchError, NotMeasurableError
from iommulab_analysis.catalogue import drivers

_FILE = f"{LAB_FOLDER}/buffers"
_COPY_ALL = ("bounce", "shadow")
# Less may pass through a driver's own ring, as small frames do.
_TELLING_BYTES = 1 << 20


class Buffers(Control[None, Counter[str]]):
    name = "buffers"
    device_kind = Device

    _payload_bytes = 0.0  # of the run's passes

    def want(self, variables: Variables) -> None:
        if self._design == "batched" and (
            reason := drivers.why_not_batched(self.device.driver.name, variables)
        ):
            raise NotMeasurableError(reason)
        self._payload_bytes = 0

    def questions(self) -> dict[str, str]:
        return {"buffers": f'[ ! -e {_FILE} ] || while read -r line; do echo "$line"; done <{_FILE}'}

    def parse(self, answers: Answers) -> Counter[str]:
        return Counter({name: int(count) for name, count in map(str.split, answers["buffers"].splitlines())})

    def comparisons(self) -> Comparisons:
        yield from ()  # only a run's traffic shows it

    def proof(self) -> dict[str, Any]:
        return {}

    def check_pass(self, variables: Variables, reading: Reading) -> None:
        self._payload_bytes += reading.metrics.get("payload_bytes", 0)

    def reading(
        self, variables: Variables, before: Mapping[str, Counter[str]], after: Mapping[str, Counter[str]]
    ) -> Reading:
        return Reading(metrics(self._design, after["dut"] - before["dut"], self._payload_bytes))

    @property
    def _design(self) -> str:
        return self.host.control(Domain).at_boot.lab_report.get("buffers", "")


def metrics(design: str, grown: Counter[str], payload_bytes: float) -> dict[str, float]:
    """Over all passes of a run. Raises MismatchError where the payload went past the design."""
    is_telling, found = payload_bytes >= _TELLING_BYTES, dict[str, float]()
    if design in (*_COPY_ALL, "untrusted"):
        found = {"copies": grown["copies"], "copied_bytes": grown["copied_bytes"]}
        if payload_bytes:
            found["copied_percent"] = 100 * grown["copied_bytes"] / payload_bytes
    if design in _COPY_ALL and is_telling and grown["copied_bytes"] < payload_bytes / 2:
        raise MismatchError("bytes that were copied", f"about {payload_bytes:.0f}", grown["copied_bytes"])
    if design == "batched" and is_telling and not grown["batches"]:
        raise MismatchError("invalidations of a batch", "some", 0)
    if grown["batches"]:
        found["buffers_per_batch"] = grown["batched_buffers"] / grown["batches"]
    if sent := grown["pooled_send_bytes"] + grown["unpooled_send_bytes"]:
        found["pooled_send_percent"] = 100 * grown["pooled_send_bytes"] / sent
    return found
