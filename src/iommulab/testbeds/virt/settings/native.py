"""Runs the DUT on the machine itself: SETTING=native."""

from iommulab.testbeds.config import NATIVE, Setting


class Native(Setting):
    name = NATIVE


SETTINGS = (Native(),)
