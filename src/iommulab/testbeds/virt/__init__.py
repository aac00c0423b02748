"""Implements SETTING on every testbed: the DUT as a KVM guest, as Xen's dom0 or as a guest of Xen."""
