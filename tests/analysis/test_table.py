import json
import tempfile
from dataclasses import replace
from pathlib import Path

import pandas as pd
from helpers import make_run, store
from hypothesis import given
from hypothesis import strategies as st

from iommulab_analysis.store.campaigns import Campaign
from iommulab_analysis.store.records import new_id
from iommulab_analysis.tables import table

runs = st.builds(
    make_run,
    reason=st.sampled_from(["", "lost"]),
    repetition=st.integers(1, 3),
    variables=st.dictionaries(st.sampled_from(["MTU", "RATE"]), st.sampled_from([1, 9000, 0.5, "off", "1"])),
    metrics=st.dictionaries(st.sampled_from(["cpu_percent", "a", "b"]), st.integers(0, 9) | st.floats(0, 1)),
)


@given(st.lists(runs, max_size=5), st.sampled_from([1, 90]))
def test_each_row_has_its_own_values_and_gaps_elsewhere(distinct, copies):
    stored = [replace(run, id=new_id()) for run in distinct * copies]  # past one batch
    with tempfile.TemporaryDirectory() as name:
        store(Path(name), distinct)
        (Path(name) / "runs.jsonl").write_text("".join(f"{json.dumps(vars(run))}\n" for run in stored))
        loaded = table.load([Campaign(Path(name))])
    assert {"VARIANT", *table.STANDARD_METRICS} <= set(loaded.columns)
    sparse = loaded.columns.intersection(["VARIANT", "MTU", "RATE", "cpu_percent", "a", "b"])
    for row, run in zip(loaded.to_dict("records"), stored, strict=True):
        assert {key: row[key] for key in sparse if pd.notna(row[key])} == run.variables | run.metrics
        assert (row["id"], row["reason"], row["repetition"]) == (run.id, run.reason, run.repetition)
