"""A host's facts, on a made-up NIC whose link takes time to train."""

import threading

import pytest
from made_up import nic
from made_up.host import Host

from iommulab.hosts import facts
from iommulab.support.errors import LabError


def set_link(host, carrier, speed):
    host.put(f"sys/class/net/{nic.NAME}/speed", speed)
    host.put(f"sys/class/net/{nic.NAME}/carrier", carrier)


def test_the_rate_is_read_once_the_carrier_is_back(tmp_path):
    set_link(host := Host(tmp_path, "bnxt_en"), 0, -1)
    training = threading.Timer(2, set_link, [host, 1, 200_000])
    training.start()
    assert facts.read(host, []).link_bps == 200 * 10**9
    training.join()


def test_a_link_that_stays_down_is_a_failure_and_not_a_link_without_a_rate(tmp_path, monkeypatch):
    monkeypatch.setattr(facts, "_LINK_TRAINING_SECONDS", 1)
    set_link(host := Host(tmp_path, "bnxt_en"), 0, -1)
    with pytest.raises(LabError, match="no carrier"):
        facts.read(host, [])
