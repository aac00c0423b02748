"""A point's cores, queues, interrupts, offloads and address, on a synthetic host."""

import shutil
from contextlib import contextmanager, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import nic
from made_up.host import Host, topology

from iommulab.hosts import facts
from iommulab.instruments.controls import cores, queues, steering, vfio
from iommulab.instruments.controls.applying import HostControls
from iommulab.model import cpus
from iommulab.model.cpus import Cpu
from iommulab.support.errors import MismatchError, NotMeasurableError

ATC15 = {"CORES": 4, "PACKAGES": 2, "QUEUES": "cores"}


def settings_of(host):
    return HostControls(host, facts.read(host, []), stays_near=True)


def apply(settings, **variables):
    settings.apply(settings.wanted(variables))
    return settings.state.proof()


@pytest.mark.parametrize(
    ("variables", "chosen"),
    [
        ({"CORES": 1}, [8]),
        ({"CORES": 5}, [0, 8, 10, 12, 14]),
        ({"CORES": 9}, [0, 2, 4, 6, 8, 9, 10, 12, 14]),
        ({"CORES": 3, "PACKAGES": 2}, [0, 8, 10]),
        ({"CORES": 3, "PACKAGES": 1}, [8, 10, 12]),
        ({"PACKAGES": 2}, [0, 2, 4, 6, 8, 10, 12, 14]),
    ],
)
def test_cores_are_physical_ones_and_near_the_nic_first(variables, chosen):
    assert cores.choose(variables, cpus.parse(topology(2, 4, 2)), range(8, 16), "dut") == chosen


@given(st.permutations(range(16)), st.sets(st.integers(0, 15)), st.integers(1, 16))
def test_no_sibling_is_taken_while_a_core_is_free_however_cpus_are_numbered(numbers, near, count):
    cpus = [Cpu(number, place // 2, place // 8) for place, number in enumerate(numbers)]
    chosen = cores.choose({"CORES": count}, cpus, near, "dut")
    assert (len(set(chosen)), len({cpu.core for cpu in cpus if cpu.number in chosen})) == (
        count,
        min(count, 8),
    )


@pytest.mark.parametrize(
    ("variables", "reason"),
    [
        ({"CORES": 17}, "has 16 cores"),
        ({"CORES": 9, "PACKAGES": 2}, "8 physical cores"),
        ({"CORES": 1, "PACKAGES": 3}, "2 of the 3 CPU packages"),
    ],
)
def test_cores_that_are_not_there_are_not_measurable(variables, reason):
    with pytest.raises(NotMeasurableError, match=reason):
        cores.choose(variables, cpus.parse(topology(2, 4, 2)), [], "dut")


@pytest.mark.parametrize(
    ("driver", "names"),
    [
        ("mlx5_core", [f"mlx5_comp{{}}@pci:{nic.PCI}"]),
        ("ice", ["ice-ens1-TxRx-{}"]),
        ("bnxt_en", ["ens1-TxRx-{}"]),
        ("igb", ["ens1-rx-{}", "ens1-tx-{}"]),
    ],
)
def test_each_queue_has_a_core_of_its_own_and_the_next_point_has_the_boot_s(tmp_path, driver, names):
    host = Host(tmp_path, driver)
    for index, affinity in enumerate(sorted(tmp_path.glob("proc/irq/*/smp_affinity_list"))):
        affinity.write_text(f"{15 - index}\n")
    host.put("sys/class/net/ens1/queues/tx-1/xps_cpus", "0f00")
    at_boot, settings = (host.affinities(), host.senders()), settings_of(host)

    proof, found = apply(settings, **ATC15), host.affinities()
    for name in names:
        assert [found[name.format(queue)] for queue in range(4)] == [[0], [2], [8], [10]]
    assert {cpu for cpus in found.values() for cpu in cpus} == {0, 2, 8, 10}
    assert host.senders() == [1 << 0, 1 << 2, 1 << 8, 1 << 10]
    assert (proof["queues"], proof["rss_queues"]) == (4, [0, 1, 2, 3])
    assert (proof["physical_cores"], proof["packages"]) == (4, [0, 1])
    assert sorted(proof["queue_of_interrupt"].values()) == sorted([0, 1, 2, 3] * len(names))

    assert apply(settings)["queues"] == 8
    assert (host.affinities(), host.senders()) == at_boot


def test_cores_alone_keep_the_boot_s_queues_and_deal_them(tmp_path):
    host = Host(tmp_path, "mlx5_core")
    assert apply(settings_of(host), CORES=2)["queues"] == 8
    assert [host.affinities()[f"mlx5_comp{n}@pci:{nic.PCI}"] for n in range(8)] == [[8], [10]] * 4
    assert not any(host.senders())


def test_a_nic_of_one_queue_gives_one_and_no_more(tmp_path):
    host = Host(tmp_path, "e1000e", queues=1, most=1)
    settings = settings_of(host)
    apply(settings, CORES=2)
    assert host.affinities() == {"ens1-rx-0": [8], "ens1-tx-0": [10], "ens1": [8]}
    assert apply(settings, CORES=1, QUEUES=1)["queues"] == 1
    with pytest.raises(NotMeasurableError, match="e1000e on dut has one queue"):
        settings.wanted(ATC15)


@pytest.mark.parametrize(
    ("driver", "traits", "reason"),
    [
        ("igb", {"queues": 2, "most": 2}, "at most 2 queues"),
        ("ice", {"has_rdma": True}, "refuses to change its queues: .* busy"),
        ("ice", {"rss": 2}, "does not feed all of its queues; 'ethtool -X ens1 default'"),
        ("ice", {"rss": 0}, "shows no RSS table"),
        ("unknown", {}, "which queue each serves"),
    ],
)
def test_queues_that_the_nic_cannot_give_are_not_measurable_and_harm_no_later_point(
    tmp_path, driver, traits, reason
):
    settings = settings_of(Host(tmp_path, driver, **traits))
    with pytest.raises(NotMeasurableError, match=reason):
        apply(settings, **ATC15)
    assert apply(settings, CORES=1)["queues"] == settings.at_boot.of(queues.QueueCount).count


@pytest.mark.parametrize(
    ("disturb", "what"),
    [
        (lambda host: host.put("proc/irq/44/smp_affinity_list", 5), "cores of the NIC's interrupts"),
        (lambda host: host.put("sys/class/net/ens1/queues/tx-0/xps_cpus", "ff"), "cores that send"),
        (lambda host: host.change_nic(queues=3), "queues on dut: asked for 4, found 3"),
        (lambda host: host.change_nic(addresses=["10.0.0.7"]), "test address"),
    ],
)
def test_what_moves_during_a_run_fails_its_proof(tmp_path, disturb, what):
    host = Host(tmp_path, "bnxt_en")
    settings = settings_of(host)
    settings.apply(wanted := settings.wanted(ATC15))
    disturb(host)
    settings.read_back(wanted)
    with pytest.raises(MismatchError, match=what):
        settings.verify(wanted)


def test_names_that_bnxt_has_cut_are_told_apart_by_their_order():
    names = {100 + queue: f"ens10f0np0-TxRx-{queue}"[:17] for queue in range(12)}
    assert steering.queues_served(names, "ens10f0np0", 12) == {100 + queue: queue for queue in range(12)}


def test_a_mask_of_many_cpus_has_words_of_32_bits():
    assert "echo 00000001,00000000,00000002 >" in queues.set_senders("ens1", 0, [1, 64])
    assert queues.parse("", "", "0 00000001,00000000,00000002").senders == {0: [1, 64]}


def test_interrupts_that_msi_irqs_leaves_out_are_found_by_name(tmp_path):
    host = Host(tmp_path, "igb")
    for listed in (tmp_path / nic.DEVICE / "msi_irqs").iterdir():
        listed.unlink()
    host.put("sys/kernel/irq/7/actions", "ens10-TxRx-0")
    host.put("proc/irq/7/smp_affinity_list", 3)
    assert len(apply(settings_of(host), CORES=1)["interrupts"]) == 9
    assert {name for name, cpus in host.affinities().items() if cpus != [8]} == {"ens10-TxRx-0"}


@pytest.mark.parametrize("has_msi", [True, False])
def test_with_no_interrupt_to_pin_cores_are_not_measurable(tmp_path, has_msi):
    host = Host(tmp_path, "igb")
    for folder in ("sys/kernel/irq", f"{nic.DEVICE}/msi_irqs"):
        shutil.rmtree(tmp_path / folder)
    if has_msi:  # then the legacy line is another device's
        (tmp_path / nic.DEVICE / "msi_irqs").mkdir()
        host.put(f"{nic.DEVICE}/irq", 16)
    host.put("sys/kernel/irq/16/actions", "ehci_hcd:usb1")
    host.put("proc/irq/16/smp_affinity_list", 3)
    settings = settings_of(host)
    with pytest.raises(NotMeasurableError, match="no interrupt of igb on dut was found"):
        apply(settings, CORES=1)
    assert apply(settings, MTU=9000)["mtu"] == 9000


@pytest.mark.parametrize(
    ("driver", "feature"), [("bnxt_en", "rx-gro-hw"), ("mlx5_core", "large-receive-offload")]
)
def test_lro_goes_on_and_off(tmp_path, driver, feature):
    settings = settings_of(Host(tmp_path, driver))
    for state in ("on", "off", "on"):
        merging = [name for name, on in apply(settings, LRO=state)["features"].items() if on]
        assert merging == ([feature] if state == "on" else [])


def test_the_proof_has_the_stack_s_gro_which_lro_leaves_alone(tmp_path):
    features = {"large-receive-offload": True, "rx-gro-hw": False, "generic-receive-offload": True}
    found = apply(settings_of(Host(tmp_path, "mlx5_core", features=features)), LRO="off")["features"]
    assert found == features | {"large-receive-offload": False}


@pytest.mark.parametrize("variables", [{"RESTART_NIC": "on"}, {"MTU": 9000}])
def test_an_address_that_a_network_manager_takes_is_put_back_or_the_point_fails(tmp_path, variables):
    host = Host(tmp_path, "ice", is_managed=True)
    settings = settings_of(host)
    assert apply(settings, **variables)["address"] == nic.ADDRESS
    host.change_nic(loses_address_at_once=True)
    with pytest.raises(MismatchError, match=f"test address on dut: asked for {nic.ADDRESS}"):
        apply(settings, RESTART_NIC="on")


@pytest.mark.parametrize("fails", [False, True], ids=["a good run", "a failed run"])
def test_an_e810_that_dpdk_has_had_is_tuned_again_before_its_queues_are_set(tmp_path, monkeypatch, fails):
    host = Host(tmp_path, "ice", queues=4)
    (tmp_path / nic.DEVICE / "iommu_group").mkdir()
    host.put(f"{nic.DEVICE}/iommu_group/type", "DMA")

    @contextmanager
    def lent(control):
        try:
            yield
        finally:
            host.change_nic(queues=8, has_rdma=True)

    monkeypatch.setattr(vfio.Vfio, "_lent", lent)
    settings = HostControls(host, facts.read(host, []), tune_again=lambda: host.change_nic(has_rdma=False))
    apply(settings, QUEUES=2, NIC_DRIVER="vfio-pci")
    with suppress(TimeoutError), settings.during_run():
        if fails:
            raise TimeoutError
    assert apply(settings, QUEUES=3)["queues"] == 3
