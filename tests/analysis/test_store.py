import json
import tempfile
from pathlib import Path

import pytest
from helpers import make_run
from hypothesis import given
from hypothesis import strategies as st

from iommulab_analysis.store.campaigns import Campaign, CampaignWriter, StoreError, campaigns_in

runs = st.builds(
    make_run,
    reason=st.text(),
    variables=st.dictionaries(st.text(min_size=1), st.integers() | st.text(), max_size=3),
    metrics=st.dictionaries(
        st.text(min_size=1), st.floats(allow_nan=False, allow_infinity=False), max_size=3
    ),
)


@given(st.lists(runs, min_size=1, max_size=4), st.data())
def test_a_crash_at_any_byte_keeps_every_whole_record_and_appending_goes_on(written, data):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with CampaignWriter(folder) as store:
            for run in written:
                store.add_run(run)
        content = (folder / "runs.jsonl").read_bytes()
        length = data.draw(st.integers(0, len(content)))
        (folder / "runs.jsonl").write_bytes(content[:length])
        survivors = written[: content[: length + 1].count(b"\n")]
        assert list(Campaign(folder).runs()) == survivors

        later = make_run()
        with CampaignWriter(folder) as store:
            store.add_run(later)
        assert list(Campaign(folder).runs()) == [*survivors, later]


def test_a_torn_record_is_set_aside_not_lost(tmp_path):
    with CampaignWriter(tmp_path):
        (tmp_path / "runs.jsonl").write_text('{"id":"ab')
    with CampaignWriter(tmp_path):
        assert (tmp_path / "runs.torn").read_text() == '{"id":"ab\n'


def test_raw_output_comes_back(tmp_path):
    run = make_run()
    with CampaignWriter(tmp_path) as store:
        store.add_run(run, {"timed": {"stdout": "µs\n"}})
    assert Campaign(tmp_path).raw(run.id) == {"timed": {"stdout": "µs\n"}}
    with pytest.raises(StoreError, match="not a run's id"):
        Campaign(tmp_path).raw("../campaign")


def test_a_second_writer_is_refused_until_the_first_has_left(tmp_path):
    with CampaignWriter(tmp_path), pytest.raises(StoreError, match="another run"):
        CampaignWriter(tmp_path)
    with CampaignWriter(tmp_path) as store:
        assert list(store.runs()) == []


def test_damage_before_the_end_is_named_and_read_past(tmp_path, caplog):
    with CampaignWriter(tmp_path) as store:
        store.add_run(make_run())
        with (tmp_path / "runs.jsonl").open("a") as file:
            file.write("<<<<<<< HEAD\n")
        store.add_run(make_run())
    assert len(list(Campaign(tmp_path).runs())) == 2
    assert "runs.jsonl:2 is damaged" in caplog.text


@pytest.mark.parametrize("opener", [Campaign, CampaignWriter])
def test_a_newer_format_is_refused(tmp_path, opener):
    (tmp_path / "campaign.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(StoreError, match="format 99"):
        opener(tmp_path)


def test_the_reference_is_read_only_when_there_is_nothing_else(tmp_path):
    with CampaignWriter(tmp_path / "reference") as store:
        store.add_run(make_run())
    assert [campaign.name for campaign in campaigns_in(tmp_path)] == ["reference"]
    with CampaignWriter(tmp_path / "mine") as store:
        store.add_run(make_run())
    assert [campaign.name for campaign in campaigns_in(tmp_path)] == ["mine"]
