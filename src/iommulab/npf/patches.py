"""Applies iommulab's patches to NPF's internals, each with its reason. Check them for a new release.

NPF is imported inside the functions, since `leave_out_unused` must run before any of it is.
"""

import os
import sys
import types
from collections.abc import Callable, Iterable, Mapping
from typing import Any

_UNUSED_CLASSES = {
    "npf.expdesign.gpexp": "GPVariableExpander",
    "npf.expdesign.lhsexp": "LHSVariableExpander",
    "npf.executor.sshexecutor": "SSHExecutor",
}


def leave_out_unused() -> None:
    """Plants empty modules for what iommulab never calls, since scikit-learn and Paramiko take seconds."""
    os.environ["GIT_PYTHON_REFRESH"] = "quiet"  # or importing NPF fails on a machine without git
    for name, kind in _UNUSED_CLASSES.items():
        sys.modules[name] = types.ModuleType(name)
        setattr(sys.modules[name], kind, None)


def check_before_expanding(check: Callable[[Any], object]) -> None:
    """Checks each sweep first, since EXPAND would fill the memory while a script is still being read."""
    from npf.tests.sections import SectionVariable

    expand = SectionVariable.expand

    def checked_expand(section: Any, *arguments: Any, **options: Any) -> Any:
        check(section)
        return expand(section, *arguments, **options)

    SectionVariable.expand = checked_expand


def keep_spelling(
    mark_typed: Callable[[str], str], read_one: Callable[[Any], Any], read_list: Callable[[Any], Any]
) -> None:
    """Replaces the readers of numbers, which make 6.1 of the version 6.10, and a float of 1234e56."""
    from npf.models.variables import SimpleVariable
    from npf.models.variables.ListVariable import ListVariable
    from npf.models.variables.VariableFactory import VariableFactory

    make_list, build = ListVariable.__init__, VariableFactory.build

    def make_typed_list(variable: Any, name: str, listed: list[Any]) -> None:
        make_list(variable, name, listed)
        if variable.all_num:
            variable.lvalues = read_list(listed)

    def build_typed(name: str, value: str, section: Any = None) -> Any:
        return build(name, mark_typed(value), section)

    ListVariable.__init__ = make_typed_list
    VariableFactory.build = staticmethod(build_typed)
    SimpleVariable.get_numeric = read_one


def set_hosts(by_role: Mapping[str, object]) -> None:
    """Fills NPF's table of hosts, where a role that it does not know would run on the controller."""
    import npf.globals

    npf.globals.roles.update({role: [host] for role, host in by_role.items()})


def host_with_executor(role: str, executor: object, nic: Mapping[str, str]) -> Any:
    """Makes a host with our executor and one NIC. NPF's executor checks no host key, and hides exit codes."""
    from npf.cluster.nic import NIC
    from npf.cluster.node import Node

    node = Node(role, executor, [])
    node.ip = node.addr = nic["ip"]
    node.active_nics, node._nics = [0], [NIC(ip6="", **nic)]
    return node


def replace_event_bus(bus: object) -> None:
    """Replaces NPF's EventBus, whose waits ignore timeouts and can miss the end of a run."""
    import npf.tests.test

    npf.tests.test.EventBus = lambda manager: bus


def set_requirement_role(requirement: Any, role: str) -> None:
    """Moves a %require to a host. NPF takes no role for one, and runs all on the default host."""
    requirement.role = lambda: role


def set_section_role(section: Any, role: str) -> None:
    """Gives a role to a script or file that has none, so that NPF can fill in its ${self:..}."""
    section._role = role


def point_at_parent_folder(test: Any, names: Iterable[str]) -> None:
    """Sets these constants to ../, where sent files lie on a host. NPF's are paths on the controller."""

    def update_constants(variables: dict[str, Any], *arguments: Any, **options: Any) -> None:
        type(test).update_constants(test, variables, *arguments, **options)
        variables |= dict.fromkeys(names, "../")

    test.update_constants = update_constants


def take_pyexits(parts: list[Any]) -> list[str]:
    """Removes the %pyexit programs and returns them. NPF is given no output, so it has no results."""
    programs = [section.content for part in parts for section in part.get_pyexits()]
    for part in parts:
        part.pyexits = []
    return programs
