"""Long random words that no telling name announces. Few things but keys look like that, and those say what they are."""

import re

from sla.core.redact import values, vocabulary
from sla.core.redact.secret import Secret
from sla.runtime import secret_names
from sla.runtime.screening import MIN_RANDOM_LENGTH, has_random_word, may_be_random

# A longer word is encoded data, such as an image or a certificate.
_MAX_LENGTH = 130
_BASE64_SIGNS = str.maketrans("", "", "+/")
# A whole string, a whole value or a whole word, and so no part of a URL, a path or a file's name.
_WORD = (
    r"""(?:^|(?<=[\s"'`=(>]))(?<![?&][a-z]=)"""
    rf"[A-Za-z0-9+][\w+/-]{{{MIN_RANDOM_LENGTH - 1},{_MAX_LENGTH}}}+={{0,2}}"
    r"""(?=$|[\s"'`,;)<]|\.(?:\s|$))"""
)


def find(text: str) -> list[Secret]:
    if not has_random_word(text):
        return []
    found = []
    for match in re.finditer(_WORD, text, re.ASCII):
        if may_be_random(match[0]) and values.is_generated(match[0]) and not _is_explained(text, *match.span()):
            found.append(Secret(*match.span(), looks_real=False))
    return found


def _is_in_block(text: str, start: int, end: int) -> bool:
    """Whether the word is a line of encoded data: the line above or below it is such data too, or starts the block."""
    above = text[max(start - 21, 0) : start]
    if above.endswith("-----\n"):
        return True
    if above.endswith("\n") and len(above) == 21 and above[:-1].translate(_BASE64_SIGNS).isalnum():
        return True
    below = text[end : end + 21]
    return below.startswith("\n") and len(below) == 21 and below[1:].translate(_BASE64_SIGNS).isalnum()


def _is_explained(text: str, start: int, end: int) -> bool:
    """Whether the text calls it an id, a digest or something public, or has it as one line of a block of data."""
    if _is_in_block(text, start, end):
        return True
    before = text[max(start - 200, 0) : start].rpartition("\n")[2]
    after = text[end : end + 60].partition("\n")[0]
    if "://" in before.rpartition(" ")[2] or not vocabulary.PUBLIC.isdisjoint(
        secret_names.words_of(f"{before} {after}")
    ):
        return True
    return not vocabulary.NOT_SECRET.isdisjoint(secret_names.words_of(before[-60:] + text[start : start + 8]))
