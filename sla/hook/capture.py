"""What the hook takes from a prompt, and the one line that it adds."""

from __future__ import annotations

from sla import agents
from sla.core import faults, ids, notices, spool, turns
from sla.memory.facts import MAX_CHARACTERS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sla.agents.event import Event
    from sla.core.projects import Place

_NOTICE = "capture"
_unstored: set[str] = set()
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


def take(place: Place, agent: str, event: Event, text: str) -> bool:
    """Queue the turn. Returns whether it was spooled as a save too."""
    details: dict[str, object] = {"folder": place.root, "transcript": event.transcript, "scripted": event.scripted}
    details["login"] = agents.login_marks(agent)
    is_dictated = 0 < len(turns.dictated(text)) <= MAX_CHARACTERS
    try:
        turns.add(place.register().id, agent, event.conversation, text, event.turn, **details)
        if is_dictated:
            said = turns.trim(text)
            job = {"id": ids.new_id(), "folder": place.root, "agent": agent, "conversation": event.conversation}
            spool.add({**job, "save": {"text": turns.dictated(said), "quote": said}})
        notices.withdraw(_NOTICE)
    except OSError as error:  # A full disk must not cost the model its context too.
        faults.record("queueing a turn", error)
        _unstored.add(text)
        _tell_the_user()
        return False
    return is_dictated


def _tell_the_user() -> None:
    try:
        notices.post(_NOTICE, "sla: your turns cannot be stored, so nothing is learned. `sla status` says why.")
    except OSError:
        pass


def reminder(text: str) -> str:
    if dictated := turns.dictated(text):
        # A model that hears "saved" leaves the rule alone, so it must be true.
        fitting = "rule" if text in _unstored else "saved"
        return turns.reminders()[fitting if len(dictated) <= MAX_CHARACTERS else "too-long"]
    words = f"^ {' '.join(text[:2_000].lower().translate(_PUNCTUATION).split())} "
    return turns.reminders()[next((kind for kind, cues in _CUES.items() if any(cue in words for cue in cues)), "any")]
