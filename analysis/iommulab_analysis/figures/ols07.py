"""The figures of "The Price of Safety: Evaluating IOMMU Performance" (Linux Symposium, 2007)."""

from iommulab_analysis.figures.chart import Chart
from iommulab_analysis.results import Results

_THROUGHPUT, _CPU = ("throughput_bps", "throughput_against_off"), ("cpu_percent", "cpu_against_off")


def _off_and_on(results: Results, number: int, experiment: str, metric: str, relative: str) -> Chart:
    selection = results.select_by_testbed(f"ols07/{experiment}", ["VARIANT", "MESSAGE_BYTES"])
    chart, runs = Chart(f"ols07-fig{number}", selection, panels=2), selection.runs
    chart.lines("MESSAGE_BYTES", metric, runs, log_x=2)
    chart.remark_on("single_page_maps_percent")
    is_off = runs.VARIANT == "off"
    chart.ratios("MESSAGE_BYTES", metric, runs[is_off], relative, runs[~is_off], log_x=2)
    return chart


def fig2(results: Results) -> Chart:
    return _off_and_on(results, 2, "native", *_THROUGHPUT)


def fig3(results: Results) -> Chart:
    return _off_and_on(results, 3, "native", *_CPU)


def fig4(results: Results) -> Chart:
    return _off_and_on(results, 4, "dom0", *_THROUGHPUT)


def fig5(results: Results) -> Chart:
    return _off_and_on(results, 5, "dom0", *_CPU)


def fig6(results: Results) -> Chart:
    return _off_and_on(results, 6, "domu", *_THROUGHPUT)


def fig7(results: Results) -> Chart:
    return _off_and_on(results, 7, "domu", *_CPU)
