from contextlib import closing

import pytest
from hypothesis import settings

from iommulab.npf.client import Npf
from iommulab.support import processes

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def npf():
    with processes.scratch_folder() as scratch, closing(Npf(scratch)) as worker:
        yield worker
