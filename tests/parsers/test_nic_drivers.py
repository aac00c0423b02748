"""What differs between drivers that no guest has. Their files and counts are synthetic."""

import os

import pytest
from made_up import role_modules
from made_up.host import Folder

from iommulab.parsers import host_sampler
from iommulab.testbeds.config import boot_config
from iommulab.testbeds.servers import obstacles
from iommulab.testbeds.servers.survey import Nic

journals, nics, shell, translation, tuning = role_modules.load(
    "journal", "nic", "shell", "translation", "tuning"
)


def nic(driver, speed_mbps=100_000):
    return Nic("eth1", "02:00:00:00:00:01", "0000:4b:00.0", "DMA-FQ", "", "1", str(speed_mbps), driver)


@pytest.mark.parametrize(
    ("driver", "page_pool", "is_measurable"),
    [("ice", "on", False), ("ice", "off", True), ("bnxt_en", "on", True)],
)
def test_huge_pages_need_a_driver_with_page_pool(driver, page_pool, is_measurable):
    point = {"VARIANT": "lazy", "KERNEL": "lab", "PAGE_POOL": page_pool}
    assert (obstacles.of_nic(boot_config(point), point, nic(driver)) is None) == is_measurable


@pytest.mark.parametrize(
    ("speed_mbps", "stated_bps", "notes"),
    [(100_000, None, 1), (200_000, None, 0), (-1, None, 0), (-1, 10**11, 1)],
)
def test_a_link_below_the_wall_is_pointed_out(speed_mbps, stated_bps, notes):
    assert len(obstacles.link_checks("dut", nic("mlx5_core", speed_mbps), stated_bps)) == notes


@pytest.mark.parametrize(
    ("driver", "counts", "driver_count"),
    [
        ("mlx5_core", {"rx_discards_phy": (10, 510), "rx_out_of_buffer": (0, 7)}, 500),
        ("mlx5_core", {}, None),
        ("ice", {"rx_dropped.nic": (1, 4)}, 3),
        (
            "bnxt_en",
            {"rx_stat_discard": (0, 6), "rx_discard_packets_cos0": (0, 4), "rx_discard_packets_cos4": (0, 5)},
            9,
        ),
        ("unknown", {"rx_discards_phy": (0, 9)}, None),
    ],
)
def test_the_port_s_own_drops_are_counted_once(driver, counts, driver_count):
    lines = (f"before {name}: {before}\nafter {name}: {after}\n" for name, (before, after) in counts.items())
    drops = host_sampler.parse_drops(f"driver {driver}\n{''.join(lines)}")
    assert (drops.driver_count, drops.is_whole) == (driver_count, True)


@pytest.mark.parametrize("after", ["", "after rx_discards_phy: 3\n"])
def test_a_count_of_drops_that_was_cleared_or_cut_off_is_not_whole(after):
    assert not host_sampler.parse_drops(f"driver mlx5_core\nbefore rx_discards_phy: 10\n{after}").is_whole


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"other/class": "0x010802"}, "other shares its IOMMU group"),
        ({"nic/sriov_numvfs": "4"}, "has virtual functions"),
        ({"nic/net/eth1/upper_bond0": ""}, "bond0 runs on eth1"),
        (
            {"bin/addresses": '[{"flags": [], "addr_info": [{}]}]'},
            "eth2 shares its IOMMU group, and is in use",
        ),
        (
            {"bin/addresses": '[{"flags": ["UP"], "addr_info": []}]'},
            "eth2 shares its IOMMU group, and is in use",
        ),
    ],
)
def test_a_group_that_serves_someone_else_is_not_taken_out_of_translation(
    tmp_path, monkeypatch, files, cause
):
    host = Folder(tmp_path)
    host.put("nic/iommu_group/type", "DMA-FQ")
    (tmp_path / "nic/iommu_group/devices").mkdir()
    for device, port in (("nic", "eth1"), ("other", "eth2")):
        for file, content in {"class": "0x020000", "driver/unbind": "", f"net/{port}/mtu": 1500}.items():
            host.put(f"{device}/{file}", content)
        (tmp_path / "nic/iommu_group/devices" / device).symlink_to(tmp_path / device)
    host.program("bin/ip", f"cat {tmp_path}/bin/addresses")
    for file, content in ({"bin/addresses": '[{"flags": [], "addr_info": []}]'} | files).items():
        host.put(file, content)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    with pytest.raises(shell.HostError, match=cause):
        translation.stop(journals.Journal(tmp_path / "journal"), tmp_path / "nic", "eth1")
    assert (tmp_path / "nic/driver/unbind").read_text().strip() == ""


def test_an_e810_is_freed_from_irdma_before_its_queues_are_set_and_bound_again_after(tmp_path, monkeypatch):
    host = Folder(tmp_path)
    for file in ("driver/unbind", "subsystem/drivers_probe"):
        host.put(f"eth1/device/ice.roce.3/{file}", "")
    host.program("bin/ethtool", "printf 'Combined: 64\\nCurrent hardware settings:\\nCombined: 64\\n'")
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    e810 = nics.Nic("", f"find_nic() {{ echo {tmp_path}/eth1; }}")
    groups, function = e810.groups(), tmp_path / "eth1/device/ice.roce.3"

    steps = list(tuning.wanted("queues", "16", lambda group: groups[group].read(), e810))
    assert steps == [("rdma", {"ice.roce": "off"}), ("queues", {"combined": "16"})]
    groups["rdma"].write("ice.roce", "off")
    assert (function / "driver/unbind").read_text() == "ice.roce.3"

    assert [name for name in groups if name in ("queues", "rdma")] == ["queues", "rdma"]
    groups["rdma"].write("ice.roce", "on")
    assert (function / "subsystem/drivers_probe").read_text() == "ice.roce.3"
