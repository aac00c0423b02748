from argparse import Namespace

from iommulab.campaign import reporting
from iommulab.cli import output, results
from iommulab.support.errors import InputError, unknown
from iommulab_analysis.api import Study
from iommulab_analysis.catalogue import figure_list


def main(options: Namespace) -> int:
    if options.out.exists() and not options.out.is_dir():
        raise InputError(f"{options.out} is not a folder")
    if options.figures:
        return _draw(options)
    index = reporting.write(results.locate_all(options.results), options.out)
    if options.json:
        figures = sorted(file.stem for file in (options.out / "figures").glob("*.pdf"))
        output.print_json({"index": str(index), "figures": figures})
    else:
        print(index)
    return 0


def _draw(options: Namespace) -> int:
    folder = options.out / "figures"
    stored = Study(results.locate_all(options.results))
    known = [*figure_list.entries(), *stored.table.experiment.unique()]
    for name in options.figures:
        if name not in known:
            raise unknown("figure or stored experiment", name, known)
    drawn = [stored.figure(name) for name in options.figures]
    for figure in drawn:
        figure.save(folder)
    if options.json:
        output.print_json({"folder": str(folder), "figures": [figure.id for figure in drawn]})
    else:
        print("\n".join(str(folder / f"{figure.id}.pdf") for figure in drawn))
    return 0
