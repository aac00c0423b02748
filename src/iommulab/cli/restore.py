from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor

from iommulab.cli import output
from iommulab.support import messages, processes
from iommulab.support.errors import LabError
from iommulab.testbeds import catalogue as testbeds
from iommulab.testbeds.base import Testbed


def main(options: Namespace) -> int:
    restored: list[str] = []
    failures: list[str] = []
    pairs = testbeds.listed_in(options.inventory)
    with processes.scratch_folder() as scratch:

        def restore(pair: Testbed) -> None:
            try:
                with messages.shown_by(output.remark):
                    restored.extend(pair.restore(testbeds.folder_for(pair, scratch)))
            except LabError as error:
                failures.append(str(error))

        with ThreadPoolExecutor(len(pairs)) as pool:
            list(pool.map(restore, pairs))
    if options.json:
        output.print_json({"restored": sorted(restored), "failures": failures})
    elif restored or not failures:
        print(f"put back: {', '.join(sorted(restored))}" if restored else "nothing to put back")
    if failures:
        raise LabError("\n".join(failures))
    return 0
