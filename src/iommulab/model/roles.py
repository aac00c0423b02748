"""Names the two hosts of a pair: the device under test, and the source of its traffic."""

ROLES = ("dut", "generator")
