"""SETTING=native: the DUT is the machine itself."""

from iommulab.testbeds.config import NATIVE, Setting


class Native(Setting):
    name = NATIVE


SETTINGS = (Native(),)
