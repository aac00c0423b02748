import subprocess
import sys
from xml.etree import ElementTree

from helpers import ROOT

NAMES = {"": "http://www.geni.net/resources/rspec/3"}
# geni-lib is still written for Python 2: it has three print statements, and prints bytes.
RUN_PROFILE = """
import pathlib, re, runpy, sys, types, geni.rspec.pg
source = pathlib.Path(geni.__file__).with_name("portal.py").read_text()
geni.portal = sys.modules["geni.portal"] = types.ModuleType("geni.portal")
geni.portal.__package__ = "geni"
exec(re.sub(r"(?m)^( +)print (.*)", r"\\1print(\\2)", source), vars(geni.portal))
# CloudLab's own has this, and the pinned release does not.
geni.rspec.pg.Link.setJumboFrames = lambda link: print("jumbo frames", file=sys.stderr)
sys.argv, sys.stdout = sys.argv[1:], sys.stdout.buffer
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def request(*arguments):
    command = [sys.executable, "-I", "-c", RUN_PROFILE, ROOT / "profile.py", *arguments]
    return ElementTree.fromstring(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def test_the_profile_asks_for_two_linked_servers_of_the_chosen_kind():
    image = "urn:publicid:IDN+emulab.net+image+emulab-ops//UBUNTU22-64-STD"
    rspec = request("--node_type", "d7525", "--image", image, "--link_gbps", "200")
    nodes = rspec.findall("node", NAMES)
    assert [(node.get("client_id"), node.get("exclusive")) for node in nodes] == [
        ("dut", "true"),
        ("generator", "true"),
    ]
    for node in nodes:
        assert node.find("hardware_type", NAMES).get("name") == "d7525"
        assert node.find("sliver_type/disk_image", NAMES).get("name") == image
    linked = [end.get("client_id") for end in rspec.findall("link/interface_ref", NAMES)]
    assert linked == [node.find("interface", NAMES).get("client_id") for node in nodes]
    assert {way.get("capacity") for way in rspec.findall("link/property", NAMES)} == {"200000000"}


def test_the_link_carries_jumbo_frames_and_is_not_shaped(capfd):
    assert request().find("link/{*}force_nobwshaping", NAMES) is not None
    assert "jumbo frames" in capfd.readouterr().err


def test_python_s_own_profiler_still_works_in_the_checkout():
    profiled = subprocess.run(
        [sys.executable, "-c", "import cProfile; cProfile.run('1')"],
        cwd=ROOT,
        capture_output=True,
        check=True,
    )
    assert b"function calls" in profiled.stdout
