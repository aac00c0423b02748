import sys
from argparse import Namespace

from iommulab.cli import results
from iommulab.support.errors import InputError
from iommulab_analysis.store import files
from iommulab_analysis.store.campaigns import campaigns_in_all
from iommulab_analysis.tables import table


def main(options: Namespace) -> int:
    parquet = options.format == "parquet" or (
        not options.format and options.out and options.out.suffix == ".parquet"
    )
    if parquet and not options.out:
        raise InputError("Parquet is binary; name a file with --out")
    if options.out and not options.out.parent.is_dir():
        raise InputError(f"there is no folder {options.out.parent}")
    runs = table.load(campaigns_in_all(results.locate_all(options.results)))
    if not options.out:
        table.write_csv(runs, sys.stdout)
        return 0
    write = table.write_parquet if parquet else table.write_csv
    with files.replacing(options.out) as partial:
        write(runs, partial)
    return 0
