"""The QEMU pair with igb, whose driver keeps its receive pages mapped as ice does."""

import pytest
from helpers import invalidations_per_packet, qemu_inventory, run_campaign

pytestmark = pytest.mark.kernels


def test_igb_keeps_its_pages_mapped_unless_told_to_remap(tmp_path):
    lab = qemu_inventory(tmp_path, "iommulab_qemu_nic=igb")
    kept, remapped = run_campaign(tmp_path, "designs/remapping", "-i", lab).runs()
    print([(run.proof.get("receive_buffers"), invalidations_per_packet(run)) for run in (kept, remapped)])
    assert "stay mapped" in kept.proof["receive_buffers"]
    assert "are unmapped" in remapped.proof["receive_buffers"]
    assert invalidations_per_packet(remapped) >= 1 > 2 * invalidations_per_packet(kept)
