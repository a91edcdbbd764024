"""Puts untrusted text into a prompt so that it stays data."""

import re

from sla.core.screen import clean
from sla.runtime import paths

_NAMES = (
    *("conversation", "turn", "reply", "tool", "saved", "earlier", "memory", "persona", "skills", "skill-file"),
    *("workflows", "workflow-name", "telling", "exceptions", "fact", "evidence", "excerpt"),
    *("setup-file", "named-folder", "new-finding", "ledger-entry", "earlier-decision", "on-trial", "user-priorities"),
    *("note", "targets", "known", "candidates", "held"),
)
_TAG = re.compile(rf"(?i)<(?=\s{{0,9}}/?\s{{0,9}}(?:{'|'.join(_NAMES)})(?![\w-]))")
_DEFUSED = "‹"


def tagged(name: str, text: str, attributes: str = "") -> str:
    """No text can close its tag, or pose as a turn."""
    return f"<{name}{attributes}>\n{inert(text)}\n</{name}>"


def inert(text: str) -> str:
    return _TAG.sub(_DEFUSED, clean(text))


def restored(text: str) -> str:
    """For a passage that the model copies back."""
    return re.sub(_TAG.pattern.replace("<", _DEFUSED, 1), "<", text)


def prompt(template: str, parts: list[str], **values: str) -> str:
    return "\n\n".join([paths.template(template, **values).strip(), *parts, "Reply with the JSON object only."]) + "\n"
