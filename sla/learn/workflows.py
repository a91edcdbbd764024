"""`sla remember --workflow`: one more telling for the ledger."""

import re

from sla.core import ids
from sla.core.errors import SlaError
from sla.core.projects import Place
from sla.core.screen import objection_to
from sla.learn import ledger
from sla.learn.ledger import Observation, Sighting
from sla.learn.saves import Save
from sla.memory.changes import Change


def note(change: Change, place: Place, save: Save, id: str, *, is_vouched: bool) -> Observation:
    """The change's source says who told it. With no conversation, as at a terminal, each telling counts."""
    if objection := objection_to(save.wording):
        raise SlaError(f"The workflow {objection}, so it was not noted.")
    listed = ledger.steps_in(save.text) or ledger.steps_in(save.how)
    steps = listed or _clauses(f"{save.text}\n{save.how}")
    lead = re.split(r"(?:^|\s)(?:\(?1[.)]|[-*])\s", save.text)[0].strip(" :\n") if listed else ""
    name, description = ledger.name_of(save.workflow), save.title or lead
    agent, conversation, quote = (change.source.get(key, "") for key in ("agent", "conversation", "quote"))
    told = "\n".join(filter(None, [description, save.why and f"Why: {save.why}"]))
    sighting = Sighting(place.register().id, agent, conversation or id, ids.timestamp(), quote, told, steps, is_vouched)
    observation = ledger.match(place, name, sighting) or Observation(id, name, description)
    ledger.add(change, observation, sighting)
    return observation


def _clauses(text: str) -> list[str]:
    """Cut at the ends of sentences and at "then", but never inside backticks."""
    steps = [""]
    for n, part in enumerate(text.split("`")):
        first, *others = [f"`{part}`"] if n % 2 else re.split(r"(?i)\n|;\s|(?<=\.)\s+(?=\w)|,?\s(?:and )?then\s", part)
        steps[-1:] = [steps[-1] + first, *others]
    return [step.strip() for step in steps if step.strip()] if text.count("`") % 2 == 0 else [text.strip()]
