import pytest

from iommulab.support import text


def test_one_bad_byte_from_a_host_spares_the_rest():
    assert text.printed("12 µs\r\n".encode() + b"\xff") == "12 µs\n\N{REPLACEMENT CHARACTER}"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_saved_file_reads_the_same_in_each_editor_s_encoding(encoding):
    assert text.decode("12 µs \r\n\N{EURO SIGN}\r".encode(encoding)) == "12 µs\n\N{EURO SIGN}\n"
