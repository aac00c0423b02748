"""Measures iommulab's own overheads: main.py [PART..]. It exits 1 if a target is missed."""

import argparse
import subprocess
import sys

import commands
import constants
import inputs
import instructions
import on_qemu
import over_loopback
import plans
import simulation
import speed
import storage
from iommulab.support import processes, text

PARTS = {
    "dead-time": over_loopback.dead_time,
    "qemu": on_qemu.lines,
    "samplers": over_loopback.sampler,
    "distance": over_loopback.distant_controller,
    "instructions": instructions.lines,
    "simulation": simulation.lines,
    "constants": constants.lines,
    "speed": speed.lines,
    "pairs": over_loopback.many_pairs,
    "plans": plans.lines,
    "store": storage.lines,
    "commands": commands.lines,
    "inputs": inputs.lines,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    chosen = parser.parse_args().parts or list(PARTS)
    if unknown := set(chosen) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}; choose from {', '.join(PARTS)}")
    print("| What | Measured | Baseline | Target | Met |\n|---|---|---|---|---|")
    is_missed = False
    for name in chosen:
        with processes.scratch_folder() as folder:
            try:
                for line in PARTS[name](folder):
                    met = {True: "Yes", False: "**No**", None: ""}[line.is_met]
                    print(
                        f"| {line.what} | {line.measured} | {line.baseline} | {line.target} | {met} |",
                        flush=True,
                    )
                    is_missed |= line.is_met is False
            except subprocess.CalledProcessError as error:
                sys.exit(f"{name} failed: {text.last_lines(text.printed(error.stderr or b''), 8)}")
    return int(is_missed)


if __name__ == "__main__":
    sys.exit(main())
