"""Keeps NPF from importing what iommulab never calls: scikit-learn and Paramiko take seconds."""

import os
import sys
import types

_CLASS_OF_MODULE = {
    "npf.expdesign.gpexp": "GPVariableExpander",
    "npf.expdesign.lhsexp": "LHSVariableExpander",
    "npf.executor.sshexecutor": "SSHExecutor",
}


def leave_out() -> None:
    os.environ["GIT_PYTHON_REFRESH"] = "quiet"  # or importing NPF fails on a machine without git
    for name, kind in _CLASS_OF_MODULE.items():
        sys.modules[name] = types.ModuleType(name)
        setattr(sys.modules[name], kind, None)
