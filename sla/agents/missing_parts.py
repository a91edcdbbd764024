"""Stands in for a module that an adapter leaves out: `history.py`, `inventory.py` or `headless.py`."""

from pathlib import Path

from sla.agents.calls import Answer, Headless
from sla.agents.inventory import Files
from sla.agents.transcripts import Source, Survey


def sources(survey: Survey) -> list[Source]:
    """As in `history.py`: the agent has no transcripts."""
    return []


def user() -> list[Files]:
    """As in `inventory.py`: the agent has no user-level setup files."""
    return []


def project(root: Path) -> list[Files]:
    """As in `inventory.py`: the agent has no setup files in a checkout."""
    return []


# It lists no program, so sla never chooses it for a model call.
HEADLESS = Headless(
    programs=(),
    ask=lambda job, model: Answer(),
    cheap_model=lambda job: "",
    cheap_phrase="no model",
    login=lambda context: "no login",
    how_to_log_in="",
)
