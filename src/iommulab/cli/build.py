from argparse import Namespace

from iommulab import testbeds
from iommulab.cli import output
from iommulab.support import processes


def main(options: Namespace) -> int:
    folders = {}
    with processes.scratch_folder() as scratch, testbeds.listed_in(options.inventory) as pairs:
        for pair in pairs:
            own, label = testbeds.folder_for(pair, scratch), pair.inventory.label
            for name in options.kernels or ["lab"]:
                folder = pair.build_kernel(name, own, options.install)
                folders[f"{label}:{name}" if label else name] = str(folder)
    if options.json:
        output.print_json(folders)
    else:
        output.print_table(list(folders.items()))
    return 0
