"""SETTING=native: the DUT is the machine itself."""

from iommulab.virt.base import NATIVE, Setting


class Native(Setting):
    name = NATIVE


SETTINGS = (Native(),)
