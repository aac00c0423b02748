"""Variants that follow each other on one boot, in real guests."""

import json
import random
from contextlib import closing
from dataclasses import replace

import pytest
from helpers import BOOTABLE, ROOT, TROUBLE, run_campaign, write

from iommulab.instruments.variables import points
from iommulab.measure.booter import Booter
from iommulab.model import variants
from iommulab.support import processes
from iommulab.testbeds import catalogue as testbeds
from iommulab.testbeds.config import boot_config
from iommulab.testbeds.inventory import loading

SWITCHES_TO_EACH = {"lab": 1, "lab-debug": 20}
FOUR_CORES = "[dut]\na iommulab_qemu_cpus=4\n[generator]\nb\n[all:vars]\niommulab_testbed=qemu\n"
ECHO = """import socket, threading
def echo(peer):
    with peer:
        while data := peer.recv(1 << 17):
            peer.sendall(data)
server = socket.create_server(("", 5007))
while True:
    threading.Thread(target=echo, args=[server.accept()[0]]).start()
"""
COUNTED = """%variables
VARIANT={lazy,rbtree-strict,eiovar-deferred}
KERNEL=lab
EIOVAR_K=64
QUEUE_TIMEOUT_MS=1000
RESTART_NIC=on
CORES=1
LRO=off
RATE=100
%include workloads/iperf2-rx.npf
%include counters/dma.npf
%include counters/iotlb.npf
"""
# Each of the first two runs leaves the DUT in a state from which no switch can be made.
SPOILT = """%variables
{
VARIANT={strict,lazy,passthrough,shared}
SPOIL={connection,parameter,nothing,nothing}
}
KERNEL=lab
%script@dut sudo=true
case $SPOIL in
    connection)
        # With no environment, so that it outlives the run's own processes.
        setsid env -i bash -c 'exec 3<>/dev/tcp/${generator:0:ip}/22; sleep 100' &>/dev/null </dev/null &
        sleep 2 ;;
    parameter) mount --bind /dev/full /sys/module/iommu_lab/parameters/device ;;
esac
exec 3<>/dev/tcp/${generator:0:ip}/22 && echo RESULT-CONNECTED 1
"""


def step_for(variant, chance):
    report = {name: value for name, value in variant.report.items() if name != "defer_in_caching_mode"}
    layouts = ["half-page"] if variant.has_huge_pages else ["own", "page", "half-page"]
    return {
        "type": variant.group_type,
        "parameters": [f"{name}={value}" for name, value in report.items()],
        "receiving": f"{chance.randrange(2)} {chance.choice(layouts)}",
    }


def put(endpoint, path, content):
    endpoint.run(f"cat >{path} <<'END OF FILE'\n{content}\nEND OF FILE")


@pytest.mark.essential
def test_each_variant_is_switched_to_in_random_order_with_no_loss_warning_or_leak(kernel, tmp_path):
    chance = random.Random(16)
    order = [variants.catalogue()[name] for name in BOOTABLE if name != "off"] * SWITCHES_TO_EACH[kernel]
    chance.shuffle(order)
    config = boot_config(points.complete({"VARIANT": "lazy", "KERNEL": kernel}, ""))
    checked = replace(config.variant, mode_parameters=(*config.variant.mode_parameters, "kmemleak=on"))
    inventory = loading.load(write(tmp_path / "lab.ini", FOUR_CORES))
    with (
        processes.scratch_folder() as scratch,
        closing(testbeds.for_inventory(inventory).open(scratch)) as testbed,
    ):
        pair = Booter(testbed, scratch).boot(replace(config, variant=checked))
        dut, generator = pair.dut.endpoint, pair.generator.endpoint
        put(generator, "/tmp/echo.py", ECHO)
        generator.run("setsid python3 /tmp/echo.py &>/dev/null </dev/null &")
        put(dut, "/tmp/switch.sh", (ROOT / "src/iommulab/hosts/switch_domain.sh").read_text())
        put(dut, "/tmp/switching.py", (ROOT / "tests/kernels/switching.py").read_text())
        put(dut, "/tmp/steps", json.dumps([step_for(variant, chance) for variant in order]))
        hosts = f"{pair.dut.facts.pci} {inventory.generator.address.ip} {inventory.dut.address}"
        command = f"python3 /tmp/switching.py {hosts} /tmp/switch.sh /tmp/steps 2>/dev/console"
        found = json.loads(dut.run(command, timeout=300 + 30 * len(order)))
        warnings = dut.run("dmesg --level emerg,alert,crit,err,warn").splitlines()
        disk_group = dut.run("basename $(readlink /sys/block/vda/device/../iommu_group)").strip()

    print({name: found[name] for name in ("before", "after", "leaks")})
    assert list(filter(TROUBLE.search, warnings)) == []
    assert found["first"]["others"][disk_group] == "DMA-FQ\n"
    for variant, step in zip(order, found["steps"], strict=True):
        assert variants.name_found(step["type"], step["report"]) == variant.name
        assert (step["intact"], step["cores"]) == (step["sent"], 4)
        assert (step["others"], step["others_with_designs"]) == (found["first"]["others"], [])
    assert found["after"] == found["before"]
    assert found["leaks"] == ("" if kernel == "lab-debug" else None)


@pytest.mark.kernels
def test_counts_after_a_switch_are_those_after_a_boot(tmp_path):
    script = write(tmp_path / "e.npf", COUNTED)
    found = {}
    for way, options in {"switch": [], "boot": ["--boot-each-variant"]}.items():
        (tmp_path / way).mkdir()
        campaign = run_campaign(tmp_path / way, script, *options)
        boots = list(campaign.boots())
        assert [boot.asked.get("switched", False) for boot in boots] == [False, *[way == "switch"] * 2]
        assert len({boot.hosts["dut"]["boot_id"] for boot in boots}) == (1 if way == "switch" else 3)
        found[way] = {run.variables["VARIANT"]: run for run in campaign.runs()}
    for variant, metric, tolerance in [
        ("rbtree-strict", "iotlb_invalidations_per_mib", 0.03),
        ("rbtree-strict", "page_table_pages", 0.2),
        ("rbtree-strict", "single_page_maps_percent", 0.03),
        ("rbtree-strict", "iova_search_steps", 0.5),
        ("eiovar-deferred", "iotlb_misses_per_mib", 0.03),
        ("eiovar-deferred", "freelist_hit_percent", 0.1),
        ("eiovar-deferred", "stale_mappings_peak", 0.01),
    ]:
        switched, booted = (found[way][variant].metrics[metric] for way in ("switch", "boot"))
        print(variant, metric, switched, booted)
        assert switched == pytest.approx(booted, rel=tolerance), (variant, metric)
    for variant, run in found["switch"].items():
        assert run.proof["dut"]["queues"] == found["boot"][variant].proof["dut"]["queues"]


@pytest.mark.kernels
def test_a_switch_that_is_unsafe_or_fails_ends_in_a_boot(tmp_path):
    campaign = run_campaign(tmp_path, write(tmp_path / "e.npf", SPOILT))
    assert [run.metrics for run in campaign.runs()] == [{"connected": 1}] * 4
    boots = [(b.asked["variant"], b.asked.get("switched", False), bool(b.failure)) for b in campaign.boots()]
    assert boots == [
        ("strict", False, False),
        ("lazy", False, False),
        ("passthrough", True, True),
        ("passthrough", False, False),
        ("shared", True, False),
    ]
