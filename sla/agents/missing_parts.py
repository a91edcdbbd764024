"""Stands in for the parts that an adapter may leave out: `history.py`, `inventory.py` and `headless.py`."""

from pathlib import Path

from sla.agents.calls import Answer, Headless
from sla.agents.inventory import Files
from sla.agents.transcripts import Source, Survey


def sources(survey: Survey) -> list[Source]:
    return []


def user() -> list[Files]:
    return []


def project(root: Path) -> list[Files]:
    return []


# With no program to find, it is never asked.
HEADLESS = Headless((), lambda job, model: Answer(), lambda job: "", "no model", lambda around: "no login", "")
