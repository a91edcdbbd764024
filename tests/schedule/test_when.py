import time
from datetime import datetime

import pytest

from sla.core.errors import SlaError
from sla.install.schedule import when


def test_the_ways_to_write_a_time():
    spellings = {
        "Monday 09:00": ["Monday 09:00", " mon 9:00 ", "Mondays at 9am", "MONDAY,\xa09:00 AM"],
        "Tuesday 00:30": ["tues 12:30am", "Tue 0:30"],
        "Thursday 12:00": ["thurs 12pm"],
        "Sunday 23:59": ["sun 23:59", "Sundays 11:59 pm"],
    }
    for meant, texts in spellings.items():
        assert {str(when.parse(text)) for text in texts} == {meant}
    for text in ("", "Monday", "09:00", "Monday 9", "Mon 24:00", "Mon 9:60", "Mon 13pm", "Month 9:00", "0 9 * * 1"):
        with pytest.raises(SlaError, match="a day of the week and a time"):
            when.parse(text)


@pytest.fixture
def in_central_europe():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


def test_the_week_follows_the_wall_clock(in_central_europe):
    mondays = when.parse("Monday 09:00")
    winter, summer = (datetime(2027, 3, day, 9).timestamp() for day in (22, 29))
    assert summer - winter == 167 * 3_600
    for now in (winter, winter + 86_400, summer - 1):
        assert (mondays.latest(now), mondays.next(now)) == (winter, summer)
