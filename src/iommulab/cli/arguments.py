"""The commands and their options."""

import argparse
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from iommulab.model import kernels
from iommulab.support import values
from iommulab.support.errors import unknown

_Value = TypeVar("_Value")


def _checked(read: Callable[[object], _Value]) -> Callable[[str], _Value]:
    def convert(word: str) -> _Value:
        try:
            return read(word)
        except ValueError as error:
            raise argparse.ArgumentTypeError(f"'{word}': {error}") from None

    return convert


class _Parser(argparse.ArgumentParser):
    def _check_value(self, action: argparse.Action, value: object) -> None:
        if action.choices is not None and value not in action.choices:
            raise argparse.ArgumentError(action, str(unknown("choice", value, action.choices)))


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from iommulab.support import version  # it is slow to import, and only this option needs it

        print(", ".join(f"{name} {number}" for name, number in version.software().items()))
        parser.exit()


def _shared_options() -> dict[str, argparse.ArgumentParser]:
    groups = {
        name: argparse.ArgumentParser(add_help=False)
        for name in ("testbed", "sweep", "variants", "results", "json")
    }
    count = _checked(values.whole_number(1, 10_000))
    groups["testbed"].add_argument(
        "-i", "--inventory", type=Path, help="an Ansible inventory (default: the QEMU pair)"
    )
    add = groups["sweep"].add_argument
    add(
        "experiments",
        nargs="*",
        metavar="EXPERIMENT",
        help="a shipped name, a .npf file, or the id of a figure or claim (default: all shipped)",
    )
    add(
        "--scale",
        type=_checked(values.one_of("smoke", "quick", "night", "paper")),
        metavar="smoke|quick|night|paper",
        help="default: quick on QEMU, night on servers",
    )
    add("--set", action="append", default=[], metavar="NAME=V1,V2", help="sweep these values of a variable")
    add(
        "--secret",
        action="append",
        default=[],
        metavar="NAME",
        help="give the scripts this variable of your environment, and store its value nowhere",
    )
    add(
        "--kernel",
        action="append",
        default=[],
        metavar="NAME=PATH",
        help="a patch or a folder of them, a tree, a tarball, a .deb or an installed release, to be swept",
    )
    add("--tags", action="append", default=[], metavar="A,B", help="NPF's tags, for your own scripts")
    add(
        "--role",
        action="append",
        default=[],
        metavar="THEIRS=OURS",
        help="the host for a script's own role, such as client=generator",
    )
    add(
        "--repetitions",
        type=count,
        metavar="N",
        help="default: 1 at smoke, 3 at quick and night, 5 at paper scale",
    )
    add(
        "--rounds",
        type=count,
        metavar="N",
        help="times that each kernel and setting is booted (default: as repetitions)",
    )
    add("--boot-each-variant", action="store_true", help="reboot for each variant, and never switch")
    add("--rehearse", action="store_true", help="only try each kind of step once, and say what works")
    add(
        "--deadline",
        type=_checked(values.moment),
        metavar="TIME",
        help="have the hosts put back by then: 7h30m, 06:30 or 2030-01-31T06:30Z",
    )
    add("--results", type=Path, metavar="DIR", help="a campaign, or a folder of them (default: ./results)")
    groups["results"].add_argument(
        "--results",
        type=Path,
        action="append",
        default=[],
        metavar="DIR",
        help="a campaign, a folder of them or a bundle; may be repeated (default: ./results)",
    )
    groups["variants"].add_argument(
        "--variants",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="rows to add to the catalogue",
    )
    groups["json"].add_argument("--json", action="store_true", help="print JSON")
    return groups


def _add_clouds(inventory: argparse.ArgumentParser, json: argparse.ArgumentParser) -> None:
    clouds = inventory.add_subparsers(dest="cloud", required=True, metavar="TESTBED")
    cloudlab = clouds.add_parser("cloudlab", help="from an experiment's manifest", parents=[json])
    add = cloudlab.add_argument
    add("manifest", type=Path, metavar="MANIFEST")
    for role in ("dut", "generator"):
        add(f"--{role}", metavar="NAME", help=f"default: the node called {role}, or the only choice")
    add("--link", metavar="NAME", help="default: the only link that the two share")
    add("--user", metavar="NAME", help="default: the manifest's only user, or else your SSH configuration's")
    chameleon = clouds.add_parser(
        "chameleon", help="of a pair that it can also launch and release", parents=[json]
    )
    add = chameleon.add_argument
    add(
        "--name", type=_checked(values.plain_word), help="of the lease and its nodes (default: iommulab-USER)"
    )
    action = chameleon.add_mutually_exclusive_group()
    action.add_argument("--node-type", metavar="TYPE", help="reserve and launch two, unless that is done")
    action.add_argument(
        "--release", action="store_true", help="delete the nodes, their network and the lease"
    )
    add("--key", metavar="NAME", help="your key pair at the site")
    add("--hours", type=_checked(values.positive_number(24 * 7)), default=24, help="default: 24")
    add("--image", default="CC-Ubuntu24.04", help="default: %(default)s")
    for cloud in (cloudlab, chameleon):
        cloud.add_argument("--reboot", action="store_true", help="write your consent to reboot the DUT")


def _add_shell(shell: argparse.ArgumentParser) -> None:
    add = shell.add_argument
    add("variants", nargs="*", metavar="VARIANT", help="one after another (default: lazy)")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="such as KERNEL=lab or MTU=9000")
    add("--run", metavar="COMMAND", help="in place of the login shell")


def _add_advice(advise: argparse.ArgumentParser) -> None:
    add = advise.add_argument
    add(
        "--max-window",
        type=_checked(values.time_limit),
        required=True,
        metavar="0|10ms|any",
        help="for how long a device may still reach a buffer after its unmap",
    )
    add(
        "--max-reach",
        choices=("byte", "page", "pool", "any"),
        default="any",
        help="what it may reach: only its buffers, their pages, a pool of huge pages, or all memory",
    )
    add("--workload", metavar="EXPERIMENT", help="default: exposure/price, or else mainline/modes")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="choose among the workload's points")


def _add_comparison(compare: argparse.ArgumentParser) -> None:
    add = compare.add_argument
    add("base", metavar="A", help="a kernel, a variant, a campaign or NAME=VALUE; commas join several")
    add("candidate", metavar="B", help="likewise; ratios are B over A")
    add("--metric", action="append", default=[], help="default: rate, CPU for that rate, misses and latency")
    add(
        "--fail-on-regression",
        type=_checked(values.percentage),
        metavar="PERCENT",
        help="exit 1 if B is clearly worse, and by more than this",
    )
    add("--out", type=Path, default=Path("comparison"), metavar="DIR", help="default: ./comparison")


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser: argparse.ArgumentParser = _Parser(
        prog="iommulab", description="Measure what IOMMU protection costs, and why."
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="print the versions and the commit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    shared = _shared_options()

    def command(name: str, summary: str, *groups: str) -> argparse.ArgumentParser:
        return commands.add_parser(
            name, help=summary, description=summary, parents=[shared[group] for group in groups]
        )

    audit = command("audit", "say what each device can reach; changes nothing", "json")
    audit.add_argument(
        "-i", "--inventory", type=Path, help="audit its hosts over SSH (default: this machine)"
    )
    command("doctor", "say what each host has and lacks; changes nothing", "testbed", "json")
    plan = command(
        "plan", "say what a run would give, and when; touches no host", "testbed", "sweep", "variants", "json"
    )
    plan.add_argument("--details", action="store_true", help="list every experiment, figure and claim")
    plan.add_argument("--boots", action="store_true", help="list every boot and switch")
    build = command("build", "build kernels for the DUT, unless they are cached", "testbed", "json")
    build.add_argument(
        "kernels",
        nargs="*",
        type=_checked(values.one_of(*kernels.BUILT)),
        metavar="KERNEL",
        help="lab (the default), stock or lab-debug",
    )
    build.add_argument("--install", action="store_true", help="install them on a server; it is not rebooted")
    run = command("run", "measure; run it again to resume", "testbed", "sweep", "variants", "json")
    run.add_argument(
        "--campaign", type=_checked(values.plain_word), metavar="NAME", help="default: TESTBED-SCALE"
    )
    run.add_argument("--no-report", action="store_true", help="do not write or refresh the report")
    command("status", "say how far each campaign is, and what comes next", "results", "json")
    show = command("show", "print one run's scripts, output, proof and console", "results", "json")
    show.add_argument("run", metavar="RUN", help="its id, or the beginning of that")
    show.add_argument("--all", action="store_true", help="do not shorten long output")
    _add_shell(command("shell", "log in to the DUT in a variant, and put it back on exit", "testbed"))
    command("restore", "put back servers that a campaign has left changed", "testbed", "json")
    report = command("report", "draw the figures and write the HTML report", "results", "json")
    report.add_argument("figures", nargs="*", metavar="FIGURE", help="draw only these, and write no page")
    for writer in (run, report):
        writer.add_argument(
            "--out", type=Path, default=Path("report"), metavar="DIR", help="default: ./report"
        )
    claims = command("claims", "judge the papers' numbers against stored results", "results", "json")
    for name, example in {"paper": "peerj23", "figure": "fast15-fig10", "verdict": "not-measured"}.items():
        claims.add_argument(f"--{name}", action="append", default=[], help=f"only these, such as {example}")
    _add_advice(command("advise", "name the fastest mode within a limit on exposure", "results", "json"))
    _add_comparison(
        command("compare", "set two kernels, variants or campaigns side by side", "results", "json")
    )
    export = command("export", "write one row for each run", "results")
    export.add_argument("--format", choices=("csv", "parquet"), help="default: by the name of FILE, else csv")
    export.add_argument("--out", type=Path, metavar="FILE", help="default: standard output")
    bundle = command("bundle", "pack campaigns, their report and how to repeat them", "results", "json")
    bundle.add_argument("out", type=Path, metavar="FILE.zip")
    bundle.add_argument("--anonymous", action="store_true", help="leave out host names and addresses")
    bundle.add_argument("--no-report", action="store_true", help="leave out the report")
    parse_tool = command("parse", "print a tool's saved output as JSON, in SI base units", "json")
    parse_tool.add_argument(
        "tool",
        metavar="TOOL",
        help="iperf2, iperf3, netperf, fio, ab, mutilate, memcaslap, sysbench, testpmd, "
        "ethtool, perf or pcm-iio",
    )
    parse_tool.add_argument("file", metavar="FILE", help="- for standard input")
    _add_clouds(command("inventory", "print an inventory for a public testbed"), shared["json"])
    command("experiments", "list the shipped experiments", "json")
    command("variants", "list the variants", "variants", "json")

    # argparse takes only the first group of experiments when options stand between them.
    options, rest = parser.parse_known_args(argv)
    if rest and ("experiments" not in options or any(word.startswith("-") for word in rest)):
        known = re.findall(r"--[a-z-]+", commands.choices[options.command].format_usage() + " --inventory")
        flag = next((word.partition("=")[0] for word in rest if word.startswith("-")), None)
        parser.error(
            str(unknown("option", flag, known)) if flag else f"unrecognized arguments: {' '.join(rest)}"
        )
    if rest:
        options.experiments += rest
    return options
