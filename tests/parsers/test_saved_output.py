"""Every parser, on output that was cut off or saved by hand."""

import re

import pytest
from helpers import FIXTURES, cli, write
from hypothesis import given
from hypothesis import strategies as st

from iommulab.parsers import PARSERS
from iommulab.support.errors import ToolError

# Each is named after its tool. Those of the hardware counters are synthetic.
CAPTURES = {
    file.stem: file.read_text()
    for file in sorted(FIXTURES.glob("*.txt"))
    if file.stem not in ("host-sampler", "iperf2-refused")
} | {
    "perf-table": " Performance counter stats for 'x':\n"
    "\n  1,234,567  cycles\n\n  1.0012 seconds time elapsed\n",
    "perf-rows": "1234567;;cycles;1000000000;100.00;;\n7654321;;instructions;1000000000;100.00;;\n",
    "pcm-iio-table": "Socket0\n|IIO Stack 1|IB write|IOTLB Hit|IOTLB Miss|\n"
    "| Part0 | 12 M | 30 K | 10 K |\n|___|\n",
    "pcm-iio-csv": "Socket,Name,Part,IB write,IOTLB Miss,IOTLB Lookup\n"
    "Socket0,IIO Stack 1,Part0,9000,25,100\n",
}
# Lists, in which each line is a result, with the text that ends the first.
LISTS = {
    "ethtool-S-vmxnet3": r"tx: ",
    "ethtool-k-vmxnet3": r": o[nf]",
    "perf-rows": r"100\.0",
    "pcm-iio-csv": r"25,",
}


def tool_of(capture):
    return next(tool for tool in PARSERS if capture.startswith(tool))


@pytest.mark.parametrize("capture", CAPTURES)
@given(data=st.data())
def test_output_that_is_cut_off_gives_no_number_before_its_result_and_no_other_after_it(capture, data):
    whole, parse = CAPTURES[capture], PARSERS[tool_of(capture)]
    anywhere, near_the_end = st.integers(0, len(whole)), st.integers(max(0, len(whole) - 400), len(whole))
    length = data.draw(anywhere | near_the_end)
    try:
        report = parse(whole[:length])
    except ToolError as refusal:
        assert str(refusal)
    else:
        if capture in LISTS:
            assert length >= re.search(LISTS[capture], whole).end()
        else:
            assert report == parse(whole)


@pytest.mark.parametrize("capture", ["ethtool-S-vmxnet3", "pcm-iio-csv"])
def test_a_list_that_may_end_within_a_number_is_refused(tmp_path, capture):
    outcome = cli("parse", tool_of(capture), write(tmp_path / "cut", CAPTURES[capture].rstrip()))
    assert (outcome.code, outcome.out) == (1, "")
    assert "no line end" in outcome.err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("capture", CAPTURES)
def test_output_as_people_save_it_reads_the_same(tmp_path, capture, encoding):
    tidy = cli("parse", tool_of(capture), write(tmp_path / "tidy", CAPTURES[capture]))
    untidy = "# größe\n" + re.sub(" {2,}", "\t", CAPTURES[capture]) + "\n# fin de l'été\n"
    saved = tmp_path / "saved output.txt"
    saved.write_bytes(untidy.replace("\n", " \r\n").encode(encoding))
    assert tidy.code == 0
    assert cli("parse", tool_of(capture), saved) == tidy


@pytest.mark.parametrize("capture", ["ethtool-S-vmxnet3", "perf-table"])
def test_output_that_was_copied_from_a_page_reads_the_same(tmp_path, capture):
    tidy, copied = CAPTURES[capture], CAPTURES[capture].replace(" ", "\N{NO-BREAK SPACE}")
    outcome = cli("parse", tool_of(capture), write(tmp_path / "copied", copied))
    assert (outcome.code, outcome.out) == (
        0,
        cli("parse", tool_of(capture), write(tmp_path / "tidy", tidy)).out,
    )
