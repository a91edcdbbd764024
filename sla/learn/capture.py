"""What the hook takes from a prompt, and the one line that it adds."""

from __future__ import annotations

from sla import agents
from sla.core import error_log, spool, turns
from sla.core.redact import MASK
from sla.runtime import ids
from sla.store.facts import MAX_CHARACTERS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sla.core.projects import Location
    from sla.runtime.protocol import Event

# These only make the reminder more specific. Most lessons have no cue word, and most cue words no lesson.
_CUES = {
    "rule": (
        " always ",
        " never ",
        " from now on ",
        " going forward ",
        " i prefer ",
        " i like ",
        " remember ",
        " every time ",
    ),
    "correction": (
        " dont ",
        " do not ",
        " stop ",
        " instead ",
        " wrong ",
        " i thought ",
        " i told you ",
        " nope ",
        "^ no ",
    ),
    "reference": ("://", " is tracked in ", " are tracked in ", " lives in ", " docs are ", " dashboard ", " runbook "),
    "confirmation": (" exactly ", " good call ", " right call ", " keep doing ", " perfect "),
}
_PUNCTUATION = str.maketrans(dict.fromkeys(",.!?;\n", " ") | dict.fromkeys("'’"))


class Captured:
    """The files of the queued turn and of its spooled save. Either is empty if there is none."""

    def __init__(self) -> None:
        self.turn = ""
        self.save = ""
        self.has_failed = False


def take(location: Location, agent: str, event: Event, text: str) -> Captured:
    """Queue the turn, and spool it as a save too if it is one."""
    details: dict[str, object] = {"folder": location.root, "transcript": event.transcript, "scripted": event.scripted}
    details["login"] = agents.login_marks(agent)
    captured = Captured()
    try:
        captured.turn = turns.add(
            location.profile, location.register().id, agent, event.conversation, text, event.turn, **details
        )
        if 0 < len(turns.dictated(text)) <= MAX_CHARACTERS:
            said = turns.trim(text)
            job = {"id": ids.new_id(), "folder": location.root, "agent": agent, "conversation": event.conversation}
            captured.save = spool.add(location.profile, {**job, "save": {"text": turns.dictated(said), "quote": said}})
    except OSError as error:  # A full disk must not cost the model its context too.
        error_log.record(location.profile, "queueing a turn", error)
        captured.has_failed = True
    return captured


def _how_saved(text: str) -> str:
    """The name of the reminder for a dictated turn that has been spooled."""
    stored = turns.dictated(turns.trim(text))
    if stored.count(MASK) <= text.count(MASK):
        return "saved"
    return "masked" if any(character.isalnum() for character in stored.replace(MASK, "")) else "only-secret"


def reminder(text: str, captured: Captured) -> str:
    if dictated := turns.dictated(text):
        # A model that hears "saved" leaves the rule alone, so it must be true.
        if len(dictated) > MAX_CHARACTERS:
            return turns.reminders()["too-long"]
        return turns.reminders()["rule" if captured.has_failed else _how_saved(text)]
    words = f"^ {' '.join(text[:2_000].lower().translate(_PUNCTUATION).split())} "
    return turns.reminders()[next((kind for kind, cues in _CUES.items() if any(cue in words for cue in cues)), "any")]
