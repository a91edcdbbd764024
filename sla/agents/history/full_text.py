"""Prepares text and queries for SQLite's full-text search, and picks the snippet to show for a match."""

import re
import unicodedata
from itertools import islice

from sla.runtime import words

SNIPPET_CHARACTERS = 200
_MAX_PHRASES = 64
# These are the scripts that have no spaces between words, as in `words.is_unspaced`.
_UNSPACED = "\u0e00-\u0e7f\u3041-\u30fa\u30fc-\u9fff\uac00-\ud7af"
_RUN = re.compile(f"[{_UNSPACED}]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_CAMEL = re.compile(r"\b[A-Za-z][a-z]+[A-Z][A-Za-z]+")


def _pairs(run: str) -> list[str]:
    return [run[n : n + 2] for n in range(len(run))]


def _normal(text: str) -> str:
    if text.isascii():
        return text
    # An emoji's variation selector counts as a mark, so it would become part of the next word.
    return unicodedata.normalize("NFKC", text).replace("\ufe0f", " ").replace("ß", "ss")


def indexed(text: str) -> str:
    """Return the text to index. Unspaced scripts become overlapping pairs, and camelCase words are also split."""
    if not text.isascii():
        text = _RUN.sub(lambda run: f" {' '.join(_pairs(run[0]))} ", _normal(text))
    camel_case_words = " ".join(dict.fromkeys(_CAMEL.findall(text)))
    return text + "\n" + _HUMP.sub(" ", camel_case_words)


def _phrases(query: str) -> list[str]:
    """Split a query into phrases. Words in double quotes, or joined by punctuation, form one phrase."""
    found = []
    for quoted, bare in re.findall(r'"([^"]+)"|(\S+)', _normal(query)):
        for piece in re.split(f"([{_UNSPACED}]+)", quoted or bare):
            if any(character.isalnum() for character in piece):
                spaced = "".join(each if unicodedata.category(each)[0] in "LNM" else " " for each in piece)
                found.append(" ".join(spaced.split()))
    return list(dict.fromkeys(found))[:_MAX_PHRASES]


def expression(query: str) -> str:
    """Turn a query into an FTS5 expression, in which the user's text is never syntax. It is empty without a word."""
    return " AND ".join(map(_matching, _phrases(query)))


def _matching(phrase: str) -> str:
    if _RUN.match(phrase):
        return f'"{" ".join(_pairs(phrase)[:-1])}"' if len(phrase) > 1 else f'"{phrase}"*'
    # The stemmer knows only English, so a word in another alphabet is matched by its start.
    if " " not in phrase and len(phrase) > 4 and not _folded(phrase).isascii():
        return f'"{phrase[: max(4, len(phrase) - 2)]}"*'
    return f'"{phrase}"'


def _folded(text: str) -> str:
    """Remove case and accents without changing the length, so that positions stay valid."""
    if text.isascii():
        return text.lower()
    return "".join(_folded_character(character) for character in text)


def _folded_character(character: str) -> str:
    if words.is_unspaced(character):
        return character
    return unicodedata.normalize("NFKD", character)[0].lower()[0]


def snippet(text: str, query: str, length: int = SNIPPET_CHARACTERS) -> str:
    """Return the part of the text that has most of the query's words, on one line."""
    text = " ".join(text.split())
    if len(text) <= length:
        return text
    matches = _matches(text, query)

    def score(start: int) -> tuple[int, int]:
        nearby = {pattern for position, pattern in matches if start <= position < start + length * 2 // 3}
        return len(nearby), -start

    best = max((position for position, _ in matches), key=score, default=0)
    start = max(0, min(best - length // 4, len(text) - length))
    space = text.find(" ", start, best)
    if start > 0 and space >= 0:
        start = space + 1
    shown = text[start : start + length].strip()
    if start > 0:
        shown = "…" + shown
    if start + length < len(text):
        shown += "…"
    return shown


def _matches(text: str, query: str) -> list[tuple[int, str]]:
    """Return each position at which a word of the query occurs, with the pattern that matched there."""
    folded = _folded(text)
    query_words = {word for phrase in _phrases(query) for word in _folded(phrase).split()}
    matches = []
    for word in query_words:
        stem = word if _RUN.match(word) else word[: max(3, len(words.stem(word)) - 1)]
        # The exact word matches all three patterns, its stem two, and the inside of another word only one.
        for pattern in (rf"\b{re.escape(word)}\b", rf"\b{re.escape(stem)}", re.escape(stem)):
            matches += [(found.start(), pattern) for found in islice(re.finditer(pattern, folded), 20)]
    return matches
