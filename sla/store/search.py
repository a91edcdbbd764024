"""Finds the facts that bear on a piece of text, or none.

FTS5 finds candidates, and the score is worked out here. BM25's scale moves with the size of the store, so no fixed
cut-off on it holds for both ten facts and ten thousand. Here a word's weight is at most 1 in any store.
"""

from __future__ import annotations

from math import log

from sla.runtime import words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container

    from sla.store.store import Store

CUT_OFF = 1.0
# A weaker match is noise beside one that is this many times stronger.
OUTCLASSED = 2.5
# By where a word stands in the fact: title, triggers, text, reasons.
FIELD_WEIGHTS = (1.6, 1.2, 1.1, 0.7)
# With no title, nothing says which of the text's words name its topic.
UNTITLED_TEXT_WEIGHT = 1.4
ORDINARY_WEIGHT = 0.46
# There is no list of everyday words for other scripts. A pair of CJK characters may be just part of a word.
FOREIGN_WEIGHT, PAIR_WEIGHT = 0.85, 0.6
PHRASE_BONUS = 0.3
BASE, COVERAGE_BONUS = 0.6, 1.1
MAX_CHARACTERS = 3_000
MAX_TERMS = 200
# A longer query is not held against a fact any further.
LONG_QUERY = 30
# The rarest terms pick the candidates, up to this many entries of the index.
MAX_POSTINGS = 600
MAX_CANDIDATES = 24
_IN_TITLE = "§"


def indexed(title: str, triggers: list[str], text: str, reasons: str) -> str:
    """A fact's terms, field by field. A comma keeps two triggers from passing for a phrase."""
    phrases = " , ".join(" ".join(words.terms(trigger)) for trigger in triggers)
    fields = [" ".join(words.terms(field[: 2 * MAX_CHARACTERS])) for field in (title, text, reasons)]
    return " " + " | ".join([fields[0], phrases, *fields[1:]]) + " "


def tokens(scope_key: str, terms: str) -> str:
    """Each scope has its own copy of a term in the index, so that no project's words weigh on another's.

    A term of the title is indexed a second time, to tell the facts about a thing from those that mention it.
    """
    titled = (_IN_TITLE + term for term in terms.partition("|")[0].split())
    return " ".join(scope_key[:5] + term for term in sorted({*terms.split(), *titled} - {",", "|"}))


class Query:
    def __init__(self, store: Store, text: str) -> None:
        half = MAX_CHARACTERS // 2
        self._store = store
        self._sequence = words.terms(text if len(text) <= MAX_CHARACTERS else f"{text[:half]} {text[-half:]}")
        unique = list(dict.fromkeys(self._sequence))
        self.terms = unique if len(unique) <= MAX_TERMS else unique[: MAX_TERMS // 2] + unique[-MAX_TERMS // 2 :]
        is_bare = len(text) < 100 and len(text.split()) <= len(self._sequence)
        self._is_keywords = is_bare or (len(unique) < 3 and not any(map(words.is_ordinary, unique)))
        sizes = dict(store.query(f"SELECT key, size FROM scopes WHERE key IN ({store.keys}) AND size > 0"))
        self._prefixes, self._size = [key[:5] for key in sizes], sum(sizes.values())
        sql = "SELECT count(*) FROM words WHERE words MATCH ?"
        counts = {term: store.query(sql, (self._any(term),))[0][0] for term in self.terms if sizes}
        self._counts: dict[str, int] = {term: count for term, count in counts.items() if count}
        self._weights = {term: self._weight(term) for term in self._counts}

    def _any(self, term: str) -> str:
        # A term is letters and digits only, so in quotes it is never query syntax.
        return "(" + " OR ".join(f'"{prefix}{term}"' for prefix in self._prefixes) + ")"

    def _weight(self, term: str) -> float:
        """Full weight for a word that is no everyday one and is in at most one fact in a hundred."""
        count = self._counts[term]
        rarity = min(1.0, log((self._size + 150) / count) / log(100))
        if not term.isascii():
            return rarity * (PAIR_WEIGHT if words.is_unspaced(term[0]) else FOREIGN_WEIGHT)
        if words.is_ordinary(term) or (len(term) < 3 and term.isdigit()):
            # The more facts hold an everyday word, the likelier it is that one of them meets the rest by chance.
            return rarity * ORDINARY_WEIGHT / (1 + log(count) / 12)
        return rarity

    def candidates(self, limit: int = MAX_CANDIDATES, skip: Container[str] = ()) -> list[tuple[int, str]]:
        """The row and terms of the facts that share the most with the query, the higher ranked among equals."""
        store, totals, room = self._store, dict[int, float](), MAX_POSTINGS
        common = []
        for term in sorted(self._counts, key=self._counts.__getitem__):
            room -= self._counts[term]
            if room < 0:
                common.append(term)
                continue
            for (n,) in store.query("SELECT rowid FROM words WHERE words MATCH ?", (self._any(term),)):
                totals[n] = totals.get(n, 0) + self._weights[term]
        for term in self._counts if len(totals) > MAX_CANDIDATES or common else ():
            sql = f"SELECT rowid FROM words WHERE words MATCH ? LIMIT {2 * MAX_CANDIDATES}"
            for (n,) in store.query(sql, (self._any(_IN_TITLE + term),)):
                totals[n] = totals.get(n, 0) + self._weights[term] * (
                    FIELD_WEIGHTS[0] - FIELD_WEIGHTS[2] * (term not in common)
                )
        for n in self._with_most_of(sorted(self._counts, key=self._counts.__getitem__)[:4]) if common else ():
            totals[n] = totals.get(n, 0) + sum(self._weights[term] for term in common)
        listed = ", ".join(map(str, sorted(totals, key=totals.__getitem__, reverse=True)[: max(limit, 200)]))
        rows = store.query(f"SELECT n, terms, id, score FROM facts WHERE n IN ({listed})") if totals else []
        best = sorted(
            (row for row in rows if row[2] not in skip), key=lambda row: (totals[row[0]], row[3]), reverse=True
        )
        return [row[:2] for row in best[: max(limit, 2 * MAX_CANDIDATES)]]

    def _with_most_of(self, terms: list[str]) -> list[int]:
        """For terms that are each too common to list: the index can intersect them without doing so."""
        pairs = [[a, b] for n, a in enumerate(terms) for b in terms[n + 1 :]]
        triples = [[*pair, c] for pair in pairs for c in terms[terms.index(pair[1]) + 1 :]]
        for groups in ([terms], triples, pairs):
            match = " OR ".join("(" + " AND ".join(map(self._any, group)) + ")" for group in groups)
            sql = f"SELECT rowid FROM words WHERE words MATCH ? LIMIT {MAX_CANDIDATES}"
            if match and (rows := self._store.query(sql, (match,))):
                return [n for (n,) in rows]
        return []

    def score(self, terms: str) -> float:
        fields, total, matched = terms.split("|"), 0.0, set()
        weights = FIELD_WEIGHTS if fields[0].strip() else (*FIELD_WEIGHTS[:2], UNTITLED_TEXT_WEIGHT, FIELD_WEIGHTS[3])
        for term, weight in self._weights.items():
            if f" {term} " in terms:
                found = [each for each, field in zip(weights, fields, strict=True) if f" {term} " in field]
                total += weight * max(found)
                matched.add(term)
        pairs = {
            (a, b) for a, b in zip(self._sequence, self._sequence[1:], strict=False) if a in matched and b in matched
        }
        for a, b in pairs:
            if a != b and f" {a} {b} " in terms:
                total += PHRASE_BONUS * min(1.0, self._weights[a] + self._weights[b])
        # Sharing one word means much in a request of two words, and little in one of twenty.
        total *= BASE + COVERAGE_BONUS * len(matched) / min(len(self.terms), LONG_QUERY)
        # To bare keywords, a fact that has them all is an answer, however common they are.
        return total + CUT_OFF * (self._is_keywords and len(matched) == len(self.terms))


def relevant(store: Store, text: str, *, limit: int = MAX_CANDIDATES, skip: Container[str] = ()) -> list[int]:
    """The rows of the facts that pass the cut-off, best first. `skip` holds ids."""
    query = Query(store, text)
    scored = sorted(((query.score(terms), n) for n, terms in query.candidates(limit, skip)), key=lambda pair: -pair[0])
    return [n for score, n in scored if score >= max(CUT_OFF, scored[0][0] / OUTCLASSED)]


def gist_of_error(output: str) -> str:
    """A build prints its error between pages of progress and of stack frames."""
    signs = ("err", "fail", "fatal", "denied", "not found", "cannot", "exception")
    lines = output[-200_000:].splitlines()
    telling = [line[:300] for line in lines[1:] if any(map(line.lower().__contains__, signs))]
    return "\n".join([output[:200].partition("\n")[0], *telling[:10]]) if telling and len(lines) > 12 else output


def overlapping(store: Store, text: str) -> list[int]:
    """The rows of the facts whose rule shares enough with this one to contradict or repeat it, closest first."""
    query, scored = Query(store, text), []
    for n, terms in query.candidates():
        ours, theirs = set(query.terms), set(terms.split("|")[2].split())
        shared = ours & theirs
        share = len(shared) / max(1, min(len(ours), len(theirs)))
        if share >= 0.5 or (share >= 0.3 and sum(not words.is_ordinary(term) for term in shared) > 1):
            scored.append((len(shared) / len(ours | theirs), n))
    return [n for _, n in sorted(scored, reverse=True)]
