"""The lock by which one campaign holds a host, on a file of the test's own."""

import subprocess
from contextlib import ExitStack

import pytest

from iommulab.support import processes, shell_files
from iommulab.testbeds.servers import server


@pytest.fixture
def lock(tmp_path):
    return tmp_path / "lock"


@pytest.fixture
def ask(lock):
    with ExitStack() as holders:

        def start(owner, patience=0, silence=60):
            script = shell_files.call(server.__file__, "hold_lock.sh", lock, patience, owner, silence)
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            return holders.enter_context(subprocess.Popen(["bash", "-c", script], **pipes))

        yield start


def test_a_second_campaign_learns_who_has_the_host_and_the_file_goes_with_the_first(ask, lock):
    first = ask("first")
    assert first.stdout.readline() == "\n"
    assert ask("second").stdout.read() == "first\n"
    first.communicate()
    assert not lock.exists()


def test_a_campaign_that_waited_on_the_removed_file_still_keeps_a_third_out(ask):
    first = ask("first")
    assert first.stdout.readline() == "\n"
    second = ask("second", patience=60)
    is_waiting = ["pgrep", "--parent", str(second.pid), "flock"]
    assert processes.poll(lambda: subprocess.run(is_waiting, check=False).returncode == 0, 30)
    first.communicate()
    assert second.stdout.readline() == "\n"
    assert ask("third").stdout.readline() == "second\n"


def test_a_silent_controller_loses_the_host(ask):
    assert ask("first", silence=0.2).stdout.readline() == "\n"
    assert ask("second", patience=60).stdout.readline() == "\n"
