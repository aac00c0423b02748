from argparse import Namespace
from contextlib import closing

from iommulab import inventory, processes, testbeds
from iommulab.cli import output


def main(options: Namespace) -> int:
    with (
        processes.scratch_folder() as scratch,
        closing(testbeds.for_inventory(inventory.load(options.inventory))) as testbed,
    ):
        folders = {
            name: str(testbed.build_kernel(name, scratch, output.remark, options.install))
            for name in options.kernels or ["lab"]
        }
    if options.json:
        output.print_json(folders)
    else:
        output.print_table(list(folders.items()))
    return 0
