"""Finds a purged fact's words in other text, whatever its case, punctuation, line breaks or escapes."""

import html
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any

from sla.memory import words as search_words

MASK = "[purged]"
# Fewer words than this are found only as a whole sentence, since they turn up inside many others.
MIN_WORDS = 3
# A part of a wording is found from this size on. The bytes matter where each character counts as a word.
RUN_WORDS, RUN_BYTES = 6, 24

Phrase = tuple[str, ...]

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[\u0300-\u036f])+")
# Those of JSON, YAML and HTML. Stored text can be nested, which doubles the backslashes.
_ESCAPE = re.compile(r"\\++(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|[nrt])|&#?\w{1,8};")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n\s*")
# A key, password or account number is worth hiding even when the sentence around it is another.
_IDENTIFIER = re.compile(r"(?a)(?<![\w-])(?=[\w-]*[A-Za-z])(?=[\w-]*\d[\w-]*\d)[\w-]{8,}")


def _unescaped(escape: re.Match[str]) -> str:
    if escape[0].startswith("&"):
        return html.unescape(escape[0])
    code = escape[1] or escape[2]
    if code:
        return chr(int(code, 16))
    return " "


def _folded(word: str) -> str:
    return unicodedata.normalize("NFKC", word).casefold()


def words_of(text: str) -> Phrase:
    return tuple(map(_folded, _WORD.findall(_ESCAPE.sub(_unescaped, text))))


def _spans_of_words(text: str) -> list[tuple[int, int]]:
    """Where each word of `words_of` stands in the text as it is stored."""
    pieces: list[str] = []
    starts: list[int] = []
    position = 0
    for escape in _ESCAPE.finditer(text):
        meaning = _unescaped(escape)
        pieces += [text[position : escape.start()], meaning]
        starts += range(position, escape.start())
        starts += [escape.start()] * len(meaning)
        position = escape.end()
    pieces.append(text[position:])
    starts += range(position, len(text) + 1)
    return [(starts[word.start()], starts[word.end()]) for word in _WORD.finditer("".join(pieces))]


def sentences(text: str) -> list[str]:
    return [each for each in _SENTENCE_END.split(text) if each.strip()]


def rare_terms(text: str) -> set[str]:
    return {term for term in search_words.terms(text) if not search_words.is_ordinary(term)}


def _runs(words: Phrase) -> Iterator[Phrase]:
    for start in range(len(words)):
        end = start + RUN_WORDS
        while end < len(words) and len("".join(words[start:end]).encode()) < RUN_BYTES:
            end += 1
        if end <= len(words) and len("".join(words[start:end]).encode()) >= RUN_BYTES:
            yield words[start:end]


def _parts(wording: str) -> Iterator[Phrase]:
    yield from _runs(words_of(wording))
    yield from map(words_of, _IDENTIFIER.findall(wording))
    for sentence in sentences(wording):
        words = words_of(sentence)
        if len(words) > MIN_WORDS or (len(words) == MIN_WORDS and rare_terms(sentence)):
            yield words


class Phrases:
    """Each of `wordings` is found whole. Their parts, and those of `details`, count unless a `kept` text has them."""

    def __init__(self, wordings: Iterable[str], details: Iterable[str] = (), kept: Iterable[str] = ()) -> None:
        self._by_first_word: dict[str, set[Phrase]] = {}
        self._short: set[Phrase] = set()
        self.terms: set[str] = set()
        wordings, details = list(wordings), list(details)
        for text in wordings + details:
            self._add(_parts(text))
            self.terms |= rare_terms(text)
        self._add(words for words in map(words_of, details) if len(words) >= MIN_WORDS)
        for text in kept:
            for _, phrase in list(self._matches(words_of(text))):
                self._by_first_word[phrase[0]].discard(phrase)
        for words in filter(None, map(words_of, wordings)):
            if len(words) < MIN_WORDS:
                self._short.add(words)
            else:
                self._add([words])

    def _add(self, phrases: Iterable[Phrase]) -> None:
        for phrase in phrases:
            self._by_first_word.setdefault(phrase[0], set()).add(phrase)

    def _matches(self, words: Phrase) -> Iterator[tuple[int, Phrase]]:
        for start, word in enumerate(words):
            for phrase in self._by_first_word.get(word, ()):
                if words[start : start + len(phrase)] == phrase:
                    yield start, phrase

    def _short_spans(self, text: str, words: Phrase) -> Iterator[tuple[int, int]]:
        """A short wording counts where no other word stands beside it with only spaces between."""
        starts = [(n, phrase) for phrase in self._short for n in range(len(words)) if words[n] == phrase[0]]
        found = [(n, phrase) for n, phrase in starts if words[n : n + len(phrase)] == phrase]
        spans = _spans_of_words(text) if found else []
        for n, phrase in found:
            start, end = spans[n][0], spans[n + len(phrase) - 1][1]
            opens = n == 0 or text[spans[n - 1][1] : start].strip(" ,_/`") not in ("", ".", "-")
            opens = opens or text[spans[n - 1][1] : start] == ". "
            closes = n + len(phrase) == len(words) or text[end : spans[n + len(phrase)][0]].strip(" ,_/`-") != ""
            if opens and closes:
                yield start, end

    def are_in(self, text: str) -> bool:
        words = words_of(text)
        return any(self._matches(words)) or any(self._short_spans(text, words))

    def _spans(self, text: str) -> list[tuple[int, int]]:
        """In order, with those that overlap joined."""
        words = words_of(text)
        found = list(self._short_spans(text, words))
        matches = list(self._matches(words))
        if matches:
            spans = _spans_of_words(text)
            found += [(spans[n][0], spans[n + len(phrase) - 1][1]) for n, phrase in matches]
        joined: list[tuple[int, int]] = []
        for start, end in sorted(found):
            if joined and start <= joined[-1][1]:
                joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
            else:
                joined.append((start, end))
        return joined

    def masked(self, text: str) -> str:
        for start, end in reversed(self._spans(text)):
            text = text[:start] + MASK + text[end:]
        return text

    def masked_json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.masked_json(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self.masked_json(each) for each in value]
        if isinstance(value, str):
            return self.masked(value)
        return value
