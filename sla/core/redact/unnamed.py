"""Finds long random words that have no sensitive name nearby. They count as keys unless the text says otherwise."""

import re

from sla.core.redact import values, vocabulary
from sla.core.redact.secret import Secret
from sla.runtime import secret_names
from sla.runtime.screening import MIN_RANDOM_LENGTH, has_random_word, may_be_random

# A longer word is encoded data, such as an image or a certificate.
_MAX_LENGTH = 130
_BASE64_SIGNS = str.maketrans("", "", "+/")
# Matches a whole string, value or word, and never a part of a URL, a path or a file name.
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
        if (
            may_be_random(match[0])
            and values.is_generated(match[0])
            and not _is_harmless_in_context(text, *match.span())
        ):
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


def _is_harmless_in_context(text: str, start: int, end: int) -> bool:
    """Whether the word is part of a URL or a block of data, or the text calls it an id, a digest or public."""
    if _is_in_block(text, start, end):
        return True
    before = text[max(start - 200, 0) : start].rpartition("\n")[2]
    after = text[end : end + 60].partition("\n")[0]
    if "://" in before.rpartition(" ")[2]:
        return True
    words_in_line = secret_names.words_of(f"{before} {after}")
    if not vocabulary.PUBLIC.isdisjoint(words_in_line):
        return True
    leading_words = secret_names.words_of(before[-60:] + text[start : start + 8])
    return not vocabulary.NOT_SECRET.isdisjoint(leading_words)
