"""The lab's designs on a disk, whose large reads are scatter lists."""

import disk_integrity
import pytest

pytestmark = pytest.mark.kernels


def test_every_variant_reads_what_the_disk_holds(tmp_path):
    disk_integrity.check(tmp_path, "qemu-nvme")
