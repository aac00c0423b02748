import dataclasses
from argparse import Namespace

from iommulab import variants
from iommulab.cli import output


def main(options: Namespace) -> int:
    catalogue = variants.catalogue().values()
    if options.json:
        output.print_json([dataclasses.asdict(variant) for variant in catalogue])
        return 0
    for variant in catalogue:
        print(f"{variant.name}\n    {variant.summary}")
        if variant.parameters:
            print(f"    {' '.join(variant.parameters)}")
    return 0
