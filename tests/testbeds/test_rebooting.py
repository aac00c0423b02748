"""Reboots of a made-up server, on a clock that does not make the test wait."""

import shlex
from types import SimpleNamespace

import pytest
from helpers import write

from iommulab.support import processes
from iommulab.support.errors import BootError, LabError, PairLostError
from iommulab.testbeds.inventory.loading import InventoryHost
from iommulab.testbeds.servers import command_line, rebooting
from iommulab.testbeds.servers.loan import Loan
from iommulab.testbeds.servers.server import Server
from iommulab.testbeds.servers.survey import Survey

OWN_LINE = "root=/dev/sda1 intel_iommu=on"
JOURNAL = f'{{"release": "own", "command_line": "{OWN_LINE}"}}'


class Machine:
    """An endpoint, a connection and the playbooks in one. `fault` is what becomes of a chosen boot."""

    def __init__(self, folder, fault=None):
        self.reset_button, self.fault = folder / "reset", fault
        self.boots, self.next, self.is_up = [OWN_LINE], None, True
        self.restored = []

    def run(self, command, **options):
        self.open()
        if "systemctl reboot" in command:
            self._boot()
            raise LabError("the connection was closed")
        if "set next_entry=" in command:
            self.next = None
        if "echo yes" in command:
            return "yes" if self.next else ""
        return f"boot-{len(self.boots)}\nrunning" if "boot_id" in command else ""

    def query(self, commands, **options):
        return {"journal": "Kernel panic"}

    def open(self, seconds=0):
        if self.reset_button.exists():
            self.reset_button.unlink()
            self._boot()
        if not self.is_up:
            raise LabError("no route to host")

    def close(self):
        pass

    def choose_next_boot(self, dut, release, parameters, xen):
        self.next = shlex.join(parameters)

    def restore(self, servers):
        self.restored += [(server.name, server.survey["command_line"]) for server in servers]

    def _boot(self):
        chosen = self.next
        if self.fault != "keeps its choice":
            self.next = None
        self.is_up = not (chosen and self.fault == "hangs")
        self.boots.append(chosen if chosen and self.fault != "panics" else OWN_LINE)


class MadeUpServer(Server):
    def __init__(self, role, machine, **variables):
        self.name, self.endpoint, self._connection, self._lock = role, machine, machine, None
        self.listed = InventoryHost(role, role, {f"iommulab_{k}": v for k, v in variables.items()})
        self.look()

    def look(self):
        self.endpoint.open()
        boots = self.endpoint.boots
        found = {"boot_id": f"boot-{len(boots)}", "command_line": boots[-1]}
        self.survey = Survey(found | {"release": "own", "journal": JOURNAL})

    def hold(self, patience_seconds=5):
        pass

    def is_held(self):
        return self.endpoint.is_up


@pytest.fixture(autouse=True)
def looking(monkeypatch):
    monkeypatch.setattr(Server, "look", MadeUpServer.look)


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    clock = SimpleNamespace(now=0)
    clock.monotonic = lambda: clock.now
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(processes, "time", clock)
    return clock


def borrow(machine, **variables):
    generator = MadeUpServer("generator", Machine(machine.reset_button.parent / "other"))
    return Loan([MadeUpServer("dut", machine, **variables), generator], machine)


def test_a_variant_boots_once_and_the_dut_is_put_back_on_its_own_kernel(tmp_path):
    loan = borrow(machine := Machine(tmp_path))
    loan.boot_once("own", OWN_LINE, ["iommu.strict=1"])
    assert "iommu.strict=1" in machine.boots[-1].split()
    machine.next = "chosen, and then the controller was interrupted"
    assert loan.give_back() == ["dut", "generator"]
    assert (len(machine.boots), machine.restored) == (3, [("dut", OWN_LINE), ("generator", OWN_LINE)])


def test_a_boot_that_falls_back_is_not_taken_for_the_variant(tmp_path):
    with pytest.raises(BootError, match="fell back to its default by itself") as failure:
        borrow(Machine(tmp_path, "panics")).boot_once("lab", OWN_LINE, [])
    assert "Kernel panic" in failure.value.log


def test_a_hung_boot_ends_by_the_power_cycle_and_not_before_its_time(tmp_path, clock):
    machine = Machine(tmp_path, "hangs")
    loan = borrow(machine, power_cycle=["touch", str(machine.reset_button)], boot_timeout_seconds=900)
    with pytest.raises(BootError, match="after a power cycle"):
        loan.boot_once("lab", OWN_LINE, [])
    assert 900 <= clock.now < 910
    assert machine.boots[-1] == OWN_LINE


@pytest.mark.parametrize(("status", "expected"), [(0, "Kernel panic"), (2, "exited with status 2")])
def test_a_console_command_leaves_its_log_and_none_of_its_own_words(tmp_path, status, expected):
    program = write(tmp_path / "console", f'echo "$@"; echo Kernel panic; echo "$@" >&2; exit {status}')
    command = ["sh", str(program), "-psecret", "--pass", "secret", "X-Auth-Token: secret"]
    listed = InventoryHost("dut", "a", {"iommulab_console_log": command})
    log = rebooting.log_of_last_boot(
        SimpleNamespace(listed=listed, endpoint=SimpleNamespace(query=lambda *_, **__: {})), "token"
    )
    assert (expected in log, "secret" in log) == (True, False)


@pytest.mark.parametrize(
    ("power_cycle", "cause"),
    [
        (None, "has not come back. Once it is reset"),
        (["true"], "even after a power cycle"),
        (
            ["sh", "-c", 'echo "$2" >&2; exit 3', "sh", "-u", "a:secret"],
            "iommulab_power_cycle exited with status 3",
        ),
        (["SSHPASS=secret", "sshpass", "-e"], "iommulab_power_cycle cannot be started"),
        (["ipmitool -P secret power cycle"], "iommulab_power_cycle cannot be started"),
    ],
)
def test_a_lost_dut_is_reported_and_the_generator_still_put_back(tmp_path, power_cycle, cause):
    loan = borrow(machine := Machine(tmp_path, "hangs"), power_cycle=power_cycle)
    with pytest.raises(PairLostError, match=cause) as failure:
        loan.boot_once("lab", OWN_LINE, [])
    assert "secret" not in str(failure.value)
    with pytest.raises(PairLostError, match=cause):
        loan.give_back()
    assert machine.restored == [("generator", OWN_LINE)]


def test_the_trial_boot_changes_nothing_of_the_machine_s_mode(tmp_path):
    borrow(machine := Machine(tmp_path)).try_boot_path("own", f"{OWN_LINE} iommu=pt")
    assert {"intel_iommu=on", "iommu=pt", "root=/dev/sda1"} <= set(machine.boots[-1].split())
    assert command_line.token_in(machine.boots[-1])


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("panics", "no variant could boot"), ("keeps its choice", "did not clear next_entry")],
)
def test_a_trial_boot_that_goes_wrong_ends_the_campaign_on_the_own_kernel(tmp_path, fault, cause):
    loan = borrow(machine := Machine(tmp_path, fault))
    with pytest.raises(PairLostError, match=cause):
        loan.try_boot_path("own", OWN_LINE)
    loan.give_back()
    assert (machine.boots[-1], machine.next) == (OWN_LINE, None)
