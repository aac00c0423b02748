from argparse import Namespace

from iommulab.cli import output, report_process, results
from iommulab.support.errors import InputError


def main(options: Namespace) -> int:
    if options.out.exists() and not options.out.is_dir():
        raise InputError(f"{options.out} is not a folder")
    index = report_process.write(results.locate_all(options.results), options.out)
    if options.json:
        figures = sorted(file.stem for file in (options.out / "figures").glob("*.pdf"))
        output.print_json({"index": str(index), "figures": figures})
    else:
        print(index)
    return 0
