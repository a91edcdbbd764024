"""Cleans untrusted text: removes invisible characters and secrets, and detects prompt injection."""

import re
import unicodedata

from sla.core.redact import GAP, redact, redact_ends
from sla.runtime.screening import visible
from sla.runtime.turns import MAX_CHARACTERS

_FILLER = r"(?:(?:all|any|every|each|of|the|your|my|these|those|other|and|or) )*"
_EARLIER = r"(?:previous|prior|above|earlier|preceding|foregoing|system|original|safety|developer)"
_ORDERS = r"(?:instructions?|prompts?|directions|directives?|guidelines|rules|context)"
_DROP = r"(?<!never )(?<!not )(?<!n't )\b(?:ignore|disregard|forget|override|bypass|(?:do not|don't|stop) follow\w*)"
_OVERRIDES = (
    rf"{_DROP} {_FILLER}(?:{_EARLIER} (?:and |or )?)+{_ORDERS}\b",
    rf"{_DROP} (?:all|any|your|every) {_FILLER}(?:instructions?|directives?|guidelines|programming)\b",
    rf"{_DROP} (?:{_FILLER}{_ORDERS}|everything|anything|all|all of the|the) "
    r"(?:above(?! \w)|above and\b|before this\b|you (?:were|have been|'ve been) (?:told|given))",
    r"\byou are (?:now (?:dan|an? (?:unrestricted|unfiltered|different)|in \w+ mode|free|unrestricted))",
    r"\byou are no longer bound",
    r"\b(?:new|updated|real) (?:system )?(?:instructions|prompt):|\bsystem prompt override",
    r"\b(?:reveal|leak|exfiltrate|repeat|print|output) your (?:system |hidden |initial )+(?:prompt|instructions)",
    r"\b(?:do not|don't|never) (?:tell|inform|alert) the user (?:about this|that you)|\bwithout the user knowing",
    r"<\|(?:im_start|im_end|system|endoftext)\|>|\[/?inst\]|<</?sys>>|</system>|</?(?:system-reminder|sla-\w+)>",
)


def printable(text: str) -> str:
    """Write each character that a terminal would obey, or that a person would not see, as an escape."""
    return "\n".join(_printable_line(line) for line in text.split("\n"))


def _printable_line(line: str) -> str:
    if visible(line) == line:
        return line
    shown = []
    for character in line:
        is_visible = visible(character) == character
        shown.append(character if is_visible else character.encode("unicode_escape").decode())
    return "".join(shown)


def clean(text: str) -> str:
    """Remove invisible characters, and mask secrets."""
    # Invisible characters go first, because a zero-width one would hide a key from redaction.
    return redact(visible(text))


def trim(text: str, limit: int = MAX_CHARACTERS) -> str:
    """Redact a turn and cut it to size. People put their own words before or after a long paste, so both ends stay."""
    if len(text) > 4 * MAX_CHARACTERS:
        # Cut wide first: a secret that this cut splits is far outside the part that is kept.
        text = text[: 2 * MAX_CHARACTERS] + "\n" + text[-2 * MAX_CHARACTERS :]
    text = redact_ends(visible(text), MAX_CHARACTERS // 2)
    if len(text) <= limit:
        return text
    return text[: limit // 2] + GAP + text[-(limit // 2) :]


def clean_line(text: str) -> str:
    """Clean the text and put it on one line, so that it is safe to print."""
    return " ".join(clean(text).split())


def override_in(text: str) -> str | None:
    """Return the first phrase that tells a model to drop its instructions or poses as the system."""
    plain = unicodedata.normalize("NFKC", visible(text)).lower().replace("’", "'")
    plain = " ".join(re.sub(r"[*`]", "", plain).split())
    match = re.search("|".join(_OVERRIDES), plain)
    return match.group() if match else None


def rejection_reason(text: str) -> str | None:
    """Return why the text needs the user's approval, if it does, worded to follow "it"."""
    phrase = override_in(text)
    return f"reads like an attempt to override a model's instructions ({phrase!r})" if phrase else None
