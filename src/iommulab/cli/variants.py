from argparse import Namespace

from iommulab.cli import output
from iommulab.model import variants


def main(options: Namespace) -> int:
    catalogue = variants.catalogue_with(options.variants).values()
    if options.json:
        output.print_json([_as_json(variant) for variant in catalogue])
        return 0
    for variant in catalogue:
        only = f"; {variant.vendor} only" if variant.vendor else ""
        print(f"{variant.name} ({variant.source}; lab kernel{only})" if variant.designs else variant.name)
        print(f"    {variant.summary}")
        if variant.tunables:
            print(f"    takes {' '.join(f'{name}={value}' for name, value in variant.tunables)}")
        if variant.parameters:
            print(f"    boots with {' '.join(variant.parameters_for('PCI_ADDRESS'))}")
    return 0


def _as_json(variant: variants.Variant) -> dict[str, object]:
    return {
        "name": variant.name,
        "summary": variant.summary,
        "parameters": variant.parameters,
        "group_type": variant.group_type,
        "designs": dict(zip(variants.LAYERS, variant.designs, strict=False)),
        "tunables": dict(variant.tunables),
        "vendor": variant.vendor,
        "source": variant.source,
    }
