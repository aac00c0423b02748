"""SETTING: the DUT as a KVM guest, as Xen's dom0 or as a guest of Xen. The same on every testbed."""
