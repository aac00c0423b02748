"""Imports what the roles send to a host."""

import importlib

import ansible.module_utils
from helpers import ROOT

ansible.module_utils.__path__.append(str(ROOT / "roles/host_modules/module_utils"))


def load(*names):
    return [importlib.import_module(f"ansible.module_utils.iommulab_{name}") for name in names]
