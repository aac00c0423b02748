import contextlib
from argparse import Namespace

from iommulab.cli import output, report_process, results
from iommulab.support import paths
from iommulab.support.errors import InputError, unknown
from iommulab_analysis.figures import catalogue
from iommulab_analysis.results import Results


def main(options: Namespace) -> int:
    if options.out.exists() and not options.out.is_dir():
        raise InputError(f"{options.out} is not a folder")
    if options.figures:
        return _draw(options)
    index = report_process.write(results.locate_all(options.results), options.out)
    if options.json:
        figures = sorted(file.stem for file in (options.out / "figures").glob("*.pdf"))
        output.print_json({"index": str(index), "figures": figures})
    else:
        print(index)
    return 0


def _draw(options: Namespace) -> int:
    entries, folder = catalogue.entries(), options.out / "figures"
    for name in options.figures:
        if name not in entries:
            raise unknown("figure", name, entries)
    stored = Results([own.absolute() for own in results.locate_all(options.results)])
    # As the notebooks do, from whose folder a table finds the patches.
    with contextlib.chdir(paths.shipped("notebooks")):
        drawn = [entries[name].function(stored) for name in options.figures]
    for figure in drawn:
        figure.save(folder)
    if options.json:
        output.print_json({"folder": str(folder), "figures": options.figures})
    else:
        print("\n".join(str(folder / f"{name}.pdf") for name in options.figures))
    return 0
