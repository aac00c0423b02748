"""A control that iommulab does not ship is applied, put back and proved once it is in the catalogue."""

from dataclasses import dataclass

import pytest
from made_up.host import Host

from iommulab.hosts import facts
from iommulab.instruments.controls import applying
from iommulab.instruments.controls.base import Control
from iommulab.support.errors import MismatchError

FILE = "proc/sys/net/core/busy_read"


@dataclass
class Polling:
    microseconds: int


class BusyRead(Control):
    name = "busy_read"

    def want(self, variables):
        return variables.get("BUSY_READ_US", self.at_boot.microseconds)

    def questions(self):
        return {"busy_read": f"show /{FILE}"}

    def parse(self, answers):
        return Polling(int(answers["busy_read"]))

    def comparisons(self):
        yield "busy polling", self.wanted, self.found.microseconds

    def proof(self):
        return {"busy_read_us": self.found.microseconds}

    def changes(self, has_restarted):
        return [] if self.wanted == self.found.microseconds else [f"echo {self.wanted} >/{FILE}"]


def test_it_needs_nothing_but_its_line_in_the_catalogue(tmp_path, monkeypatch):
    monkeypatch.setattr(applying, "CONTROLS", (*applying.CONTROLS, BusyRead))
    host = Host(tmp_path, "ice")
    host.put(FILE, 7)
    controls = applying.HostControls(host, facts.read(host, []))
    for variables, expected in (({"BUSY_READ_US": 50}, 50), ({}, 7)):
        wanted = controls.wanted(variables)
        controls.apply(wanted)
        assert controls.state.proof()["busy_read_us"] == int((tmp_path / FILE).read_text()) == expected
    host.put(FILE, 9)
    controls.read_back(wanted)
    with pytest.raises(MismatchError, match="busy polling on dut: asked for 7, found 9"):
        controls.verify(wanted)


def test_one_that_leaves_out_its_proof_cannot_be_made():
    methods = {name: vars(BusyRead)[name] for name in ("want", "questions", "parse", "changes")}
    with pytest.raises(TypeError, match=r"comparisons.*proof"):
        type("Unproved", (Control,), methods)(None)
