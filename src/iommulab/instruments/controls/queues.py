"""QUEUES: how many queues the NIC has."""

from dataclasses import dataclass
from typing import Any

from iommulab.hosts import queues
from iommulab.hosts.facts import cpu_listing
from iommulab.instruments.controls.base import Answers, Comparisons, Control
from iommulab.instruments.controls.cores import Cores
from iommulab.model.point import Variable, Variables
from iommulab.support import values
from iommulab.support.errors import NotMeasurableError


@dataclass(frozen=True)
class Channels:
    queues: queues.Queues


class QueueCount(Control[int | None, Channels]):
    """None is wanted where the NIC is to have as many as at the boot."""

    name = "queues"
    variables = {"QUEUES": Variable(values.word_or("cores", values.whole_number(1, 4096)))}

    def want(self, variables: Variables) -> int | None:
        asked, limit = variables.get("QUEUES"), self.host.facts.most_queues
        if asked is None:
            return None
        cores = self.host.control(Cores).want(variables)
        count = len(cores) if asked == "cores" else int(asked)
        if count > limit:
            has = "one queue" if limit == 1 else f"at most {limit} queues"
            raise NotMeasurableError(f"{self.host.device_name} has {has}")
        return count

    def questions(self) -> dict[str, str]:
        return queues.questions(self.device.interface) if self.host.facts.most_queues > 1 else {}

    def parse(self, answers: Answers) -> Channels:
        if "channels" not in answers:
            return Channels(queues.Queues())
        return Channels(queues.parse(answers["channels"], answers["rss"], answers["senders"]))

    def comparisons(self) -> Comparisons:
        yield "queues", self.wanted or self.at_boot.queues.count, self.found.queues.count

    def proof(self) -> dict[str, Any]:
        return {"queues": self.found.queues.count, "rss_queues": self.found.queues.rss}

    def prepare(self) -> bool:
        """On its own, since a refusal of this is the NIC's limit and no failure."""
        count = self.wanted or self.at_boot.queues.count
        if count == self.found.queues.count:
            return False
        cpus = cpu_listing(self.host.control(Cores).wanted)
        change = f"taskset -c {cpus} {queues.change(self.device.interface, self.at_boot.queues, count)}"
        answers = self.host.shell.query({"refusal": f'said=$({change} 2>&1) || echo "${{said:-refused}}"'})
        refusal = " ".join(answers["refusal"].split())
        if refusal and self.wanted:
            self.host.read()  # a driver that gave up half way may have new interrupts
            raise NotMeasurableError(f"{self.host.device_name} refuses to change its queues: {refusal}")
        return True

    def check_possible(self) -> None:
        if not self.wanted or self.wanted == 1:
            return
        nic, fed = self.host.device_name, self.found.queues.rss
        if not fed:
            raise NotMeasurableError(f"{nic} shows no RSS table, so not every queue may receive")
        if fed != list(range(self.wanted)):
            raise NotMeasurableError(
                f"the RSS table of {nic} does not feed all of its queues; "
                f"'ethtool -X {self.device.interface} default' resets it"
            )
