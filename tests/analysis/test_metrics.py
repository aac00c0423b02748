from iommulab_analysis.catalogue import metrics

SUFFIXES = {"_bps": "b/s", "_per_s": "1/s", "_per_mib": "1/MiB", "_percent": "%", "_bytes": "B", "_s": "s"}


def test_a_name_that_has_a_unit_has_the_declared_one():
    for name, metric in metrics.DECLARED.items():
        by_name = next((unit for suffix, unit in SUFFIXES.items() if name.endswith(suffix)), metric.unit)
        assert (name, metric.unit) == (name, by_name)
