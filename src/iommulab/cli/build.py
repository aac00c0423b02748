from argparse import Namespace

from iommulab.cli import output
from iommulab.support import processes
from iommulab.testbeds import catalogue as testbeds


def main(options: Namespace) -> int:
    names = options.kernels or ["lab"]
    folders: dict[str, str] = {}
    with processes.scratch_folder() as scratch:
        for pair in testbeds.listed_in(options.inventory):
            built = pair.build_kernels(names, testbeds.folder_for(pair, scratch), options.install)
            prefix = f"{pair.inventory.label}:" if pair.inventory.label else ""
            folders |= {prefix + name: str(folder) for name, folder in zip(names, built, strict=True)}
    if options.json:
        output.print_json(folders)
    else:
        output.print_table(list(folders.items()))
    return 0
