"""What the hook's full path takes from a prompt: the turn, and a save if it starts with `remember:`."""

from dataclasses import dataclass

from sla.core import error_log, spool
from sla.core.projects import Location
from sla.core.redact import MASK
from sla.core.screen import trim
from sla.runtime import ids, turns
from sla.runtime.protocol import Event
from sla.store.facts import MAX_CHARACTERS


@dataclass
class Captured:
    """The files of the queued turn and of its spooled save. Either is empty if there is none."""

    turn: str = ""
    save: str = ""
    has_failed: bool = False


def take(location: Location, agent: str, event: Event, text: str) -> Captured:
    """Queue the turn, and spool it as a save too if it is one."""
    captured = Captured()
    said = trim(text)
    try:
        captured.turn = turns.add_prompt(location.profile, location.register().id, location.root, agent, event, said)
        if 0 < len(turns.dictated(text)) <= MAX_CHARACTERS:
            job = {"id": ids.new_id(), "folder": location.root, "agent": agent, "conversation": event.conversation}
            captured.save = spool.add(location.profile, {**job, "save": {"text": turns.dictated(said), "quote": said}})
    except OSError as error:  # A full disk must not cost the model its context too.
        error_log.record(location.profile, "queueing a turn", error)
        captured.has_failed = True
    return captured


def reminder(text: str, captured: Captured) -> str:
    """The one line that the hook adds to a prompt."""
    dictated = turns.dictated(text)
    if not dictated:
        return turns.reminder(text)
    # A model that hears "saved" leaves the rule alone, so it must be true.
    if len(dictated) > MAX_CHARACTERS:
        return turns.reminders()["too-long"]
    return turns.reminders()["rule" if captured.has_failed else _how_saved(text)]


def _how_saved(text: str) -> str:
    """The name of the reminder for a dictated turn that has been spooled."""
    stored = turns.dictated(trim(text))
    if stored.count(MASK) <= text.count(MASK):
        return "saved"
    return "masked" if any(character.isalnum() for character in stored.replace(MASK, "")) else "only-secret"
