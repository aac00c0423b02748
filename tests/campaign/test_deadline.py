import time
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from iommulab.campaign.deadline import Deadline, OutOfTimeError
from iommulab.support import values

NOW = datetime(2030, 1, 31, 22, 0).astimezone()


@pytest.mark.parametrize(
    ("word", "hours"),
    [("7h30m", 7.5), ("1.5h", 1.5), ("2d", 48), ("23:00", 1), ("6:30", 8.5), ("2030-02-01 01:00", 3)],
)
def test_spellings_of_a_deadline(word, hours):
    assert values.moment(word, NOW) - NOW == timedelta(hours=hours)


def test_a_deadline_can_name_its_zone():
    assert values.moment("2030-03-01T06:30Z", NOW) == datetime(2030, 3, 1, 6, 30, tzinfo=UTC)


@pytest.mark.parametrize("word", ["", "8", "25:00", "tomorrow", "0m", "2020-01-01T00:00", "9999999999d"])
def test_a_deadline_that_is_unclear_or_past_is_refused(word):
    with pytest.raises(ValueError, match=r"such as|has passed"):
        values.moment(word, NOW)


def test_time_is_kept_for_the_last_reboot_at_the_pace_of_the_slowest(monkeypatch):
    clock = SimpleNamespace(now=0)
    for name in ("time", "monotonic"):
        monkeypatch.setattr(time, name, lambda: clock.now)
    deadline, runs = Deadline(SimpleNamespace(closing_seconds=200), 1000), 0
    with deadline.boot(100, 10):
        clock.now += 300
    with pytest.raises(OutOfTimeError):
        while True:
            with deadline.run(10):
                clock.now, runs = clock.now + 70, runs + 1
    assert (runs, clock.now) == (4, 580)  # a fifth would leave less than the 400 s that closing may take
