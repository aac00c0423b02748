"""Sets the size of the pages from which the DUT's sockets send (TX_LAYOUT)."""

from typing import Any

from iommulab.instruments.controls.base import Answers, Comparisons, Control
from iommulab.model.point import Variable, Variables
from iommulab.support import values

_SETTING = "/proc/sys/net/core/high_order_alloc_disable"


class SendPages(Control[str, str]):
    """With `page`, data lies in single pages, as it did until Linux 3.7. Today Linux takes 32 KiB at once."""

    name = "tx_layout"
    variables = {"TX_LAYOUT": Variable(values.one_of("own", "page"), neutral="own")}

    def want(self, variables: Variables) -> str:
        return str(variables.get("TX_LAYOUT", self.at_boot))

    def questions(self) -> dict[str, str]:
        # Only the first network namespace has it.
        return {"tx_layout": f"[ ! -e {_SETTING} ] || show {_SETTING}"}

    def parse(self, answers: Answers) -> str:
        return "page" if answers["tx_layout"] == "1" else "own"

    def comparisons(self) -> Comparisons:
        yield "TX_LAYOUT", self.wanted, self.found

    def proof(self) -> dict[str, Any]:
        return {"tx_layout": self.found}

    def changes(self, has_restarted: bool) -> list[str]:
        return [] if self.found == self.wanted else [f"echo {int(self.wanted == 'page')} >{_SETTING}"]
