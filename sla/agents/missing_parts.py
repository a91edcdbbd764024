"""Empty defaults for the modules that an adapter may leave out: `history.py`, `inventory.py` and `headless.py`."""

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


# It lists no program, so sla never chooses it for a model call.
HEADLESS = Headless(
    programs=(),
    ask=lambda job, model: Answer(),
    cheap_model=lambda job: "",
    cheap_phrase="no model",
    login=lambda around: "no login",
    how_to_log_in="",
)
