"""`sla remember --workflow`: one more telling for the ledger."""

import os
import re
import time

from sla.core import turns
from sla.core.errors import SlaError
from sla.core.projects import Location
from sla.core.screen import rejection_reason
from sla.learn import authority
from sla.proposals import ledger
from sla.proposals.ledger import Observation, Occurrence
from sla.runtime import ids
from sla.store.changes import Change
from sla.store.saves import Save

_ONGOING_SECONDS = 1_800


def note(change: Change, location: Location, save: Save, id: str, *, is_vouched: bool) -> Observation:
    """The change's source says who told it."""
    if rejection := rejection_reason(save.wording):
        raise SlaError(f"The workflow {rejection}, so it was not noted.")
    listed = ledger.steps_in(save.text) or ledger.steps_in(save.how)
    steps = listed or _clauses(f"{save.text}\n{save.how}")
    lead = re.split(r"(?:^|\s)(?:\(?1[.)]|[-*])\s", save.text)[0].strip(" :\n") if listed else ""
    name, description = ledger.name_of(save.workflow), save.title or lead
    agent, conversation, quote = (change.source.get(key, "") for key in ("agent", "conversation", "quote"))
    told = "\n".join(filter(None, [description, save.why and f"Why: {save.why}"]))
    occurrence = Occurrence(
        location.register().id,
        agent,
        conversation or _occasion(location, agent, id),
        ids.timestamp(),
        quote,
        told,
        steps,
        is_vouched,
    )
    observation = ledger.match(location, name, occurrence) or Observation(id, name, description)
    ledger.add(location.workspace, change, observation, occurrence)
    return observation


def _occasion(location: Location, agent: str, id: str) -> str:
    """For a caller that names no conversation. At a terminal, and in a plain script, each telling counts."""
    if os.isatty(0):
        return id
    latest = next(turns.recent(location.profile, location.register().id), None)
    if latest and latest["time"] > time.time() - _ONGOING_SECONDS:
        return str(latest["conversation"] or id)
    return f"unknown-{int(time.time() // _ONGOING_SECONDS)}" if agent or authority.is_any_agent() else id


def _clauses(text: str) -> list[str]:
    """Cut at the ends of sentences and at "then", but never inside backticks."""
    steps = [""]
    for n, part in enumerate(text.split("`")):
        first, *others = [f"`{part}`"] if n % 2 else re.split(r"(?i)\n|;\s|(?<=\.)\s+(?=\w)|,?\s(?:and )?then\s", part)
        steps[-1:] = [steps[-1] + first, *others]
    return [step.strip() for step in steps if step.strip()] if text.count("`") % 2 == 0 else [text.strip()]
