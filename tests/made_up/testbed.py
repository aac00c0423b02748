"""A testbed with no machines, for tests of what plans and records runs."""

from iommulab.model.kernels import Kernel
from iommulab.testbeds.base import OpenTestbed


class FakeTestbed(OpenTestbed):
    """Answers as the pair that it is given, and refuses whatever would take a host."""

    emulated = False

    def __init__(self, unopened, description=None, kernel_id=None):
        super().__init__(unopened)
        self._description, self._kernel_id = description or {}, kernel_id

    def describe(self):
        return self._description

    def kernel(self, config):
        return Kernel(self._kernel_id or config.kernel, "", "")

    def _refuse(self, *arguments):
        raise AssertionError("a fake testbed has no hosts")

    hardware = boot = prepare = is_steady = close = _refuse
