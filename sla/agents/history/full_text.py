"""Turns text and queries into what the full-text table takes, and finds the part of a message that matched."""

import re
import unicodedata
from itertools import islice

from sla.runtime import words

SNIPPET_CHARACTERS = 200
_MAX_PHRASES = 64
# The scripts of `words.is_unspaced`.
_UNSPACED = "\u0e00-\u0e7f\u3041-\u30fa\u30fc-\u9fff\uac00-\ud7af"
_RUN = re.compile(f"[{_UNSPACED}]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_CAMEL = re.compile(r"\b[A-Za-z][a-z]+[A-Z][A-Za-z]+")


def _pairs(run: str) -> list[str]:
    return [run[n : n + 2] for n in range(len(run))]


def _normal(text: str) -> str:
    # An emoji's variation selector is a mark, and would join the next word.
    return text if text.isascii() else unicodedata.normalize("NFKC", text).replace("\ufe0f", " ").replace("ß", "ss")


def indexed(text: str) -> str:
    """Unspaced scripts become overlapping pairs of characters, and `waitForTimeout` is repeated as its parts."""
    if not text.isascii():
        text = _RUN.sub(lambda run: f" {' '.join(_pairs(run[0]))} ", _normal(text))
    return f"{text}\n{_HUMP.sub(' ', ' '.join(dict.fromkeys(_CAMEL.findall(text))))}"


def _phrases(query: str) -> list[str]:
    """Words in double quotes, or joined by punctuation, must be found side by side."""
    found = []
    for quoted, bare in re.findall(r'"([^"]+)"|(\S+)', _normal(query)):
        for piece in re.split(f"([{_UNSPACED}]+)", quoted or bare):
            spaced = "".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in piece)
            found += [" ".join(spaced.split())] * any(map(str.isalnum, piece))
    return list(dict.fromkeys(found))[:_MAX_PHRASES]


def expression(query: str) -> str:
    """In FTS5's syntax, of which nothing comes from the user. Empty if the query has no word."""
    return " AND ".join(map(_matching, _phrases(query)))


def _matching(phrase: str) -> str:
    if _RUN.match(phrase):
        return f'"{" ".join(_pairs(phrase)[:-1])}"' if len(phrase) > 1 else f'"{phrase}"*'
    # The table knows English endings only.
    if " " not in phrase and len(phrase) > 4 and not _folded(phrase).isascii():
        return f'"{phrase[: max(4, len(phrase) - 2)]}"*'
    return f'"{phrase}"'


def _folded(text: str) -> str:
    """Without case or accents, and as long as before."""
    if text.isascii():
        return text.lower()
    return "".join(c if words.is_unspaced(c) else unicodedata.normalize("NFKD", c)[0].lower()[0] for c in text)


def snippet(text: str, query: str, length: int = SNIPPET_CHARACTERS) -> str:
    """On one line, the stretch that holds most of the query's words."""
    text = " ".join(text.split())
    if len(text) <= length:
        return text
    folded, locations = _folded(text), []
    for word in {word for phrase in _phrases(query) for word in _folded(phrase).split()}:
        stem = word if _RUN.match(word) else word[: max(3, len(words.stem(word)) - 1)]
        # A word as it was typed counts for more than its stem, and both for more than the inside of another word.
        for pattern in (rf"\b{re.escape(word)}\b", rf"\b{re.escape(stem)}", re.escape(stem)):
            locations += [(found.start(), pattern) for found in islice(re.finditer(pattern, folded), 20)]

    def worth(start: int) -> tuple[int, int]:
        return len({pattern for at, pattern in locations if start <= at < start + length * 2 // 3}), -start

    best = max((at for at, _ in locations), key=worth, default=0)
    start = max(0, min(best - length // 4, len(text) - length))
    start = text.find(" ", start, best) + 1 or start if start else 0
    return "…" * bool(start) + text[start : start + length].strip() + "…" * (start + length < len(text))
