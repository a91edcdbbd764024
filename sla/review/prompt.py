"""The prompt for one batch."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest

from sla.agents.transcripts import Message
from sla.core import ids, paths
from sla.core.screen import clean
from sla.history.index import History
from sla.learn import ledger
from sla.memory import persona, search, skills, words
from sla.memory.facts import Fact, shorten
from sla.memory.store import Memory
from sla.review import excerpts
from sla.review.excerpts import Exchange
from sla.review.saved import Saved

# Characters for each part. A small memory is shown whole, since a repeat may share no word with its fact.
FACTS_ROOM = 6_000
SKILLS_ROOM = 1_500
EARLIER_ROOM = 2_000
SAVED_ROOM = 4_000
_TAGS = re.compile(
    r"(?i)<(?=\s{0,9}/?\s{0,9}(?:turn|reply|tool|saved|earlier|memory|persona|skills|workflows|conversation)\b)"
)


def render(memory: Memory, exchanges: list[Exchange], saved: list[Saved], history: History | None) -> str:
    said, project = [each.text for each in exchanges], exchanges[0].turn["project"]
    listed = {each.fact.id for each in saved if each.fact}
    workflows = [f"- {each.name}: {each.description}" for each in ledger.observations(project)]
    parts = {
        "persona": [line for scope in memory.scopes for line in persona.read(scope).splitlines()],
        "memory": _within(FACTS_ROOM, (f.context_line for f in _related(memory, said) if f.id not in listed)),
        "skills": _closest([f"- {name}: {use}" for name, use in skills.described(memory.scopes)], said),
        "workflows": _closest(workflows, said),
        "earlier": _within(EARLIER_ROOM, _earlier(history, exchanges)) if history else [],
        "saved": _within(SAVED_ROOM, map(_saved_line, saved)),
    }
    blocks = [_tagged(name, "\n".join(lines)) for name, lines in parts.items() if lines]
    conversation = "\n".join(["<conversation>", *chain.from_iterable(map(_exchange, exchanges)), "</conversation>"])
    closing = "Reply with the JSON object only."
    return "\n\n".join([paths.template("reviewer.md").strip(), *blocks, conversation, closing]) + "\n"


def _tagged(name: str, text: str, attributes: str = "") -> str:
    """No text can close its tag, or pose as a turn."""
    return f"<{name}{attributes}>\n{_TAGS.sub('‹', clean(text))}\n</{name}>"


def _exchange(exchange: Exchange) -> list[str]:
    return [*map(_message, exchange.before), _tagged("turn", exchange.text), *map(_message, exchange.shown)]


def _message(message: Message) -> str:
    outcome = " inconclusive" if message.inconclusive else " failed" * message.failed
    return _tagged("tool" if message.role == "tool" else "reply", excerpts.brief(message), outcome)


def _saved_line(saved: Saved) -> str:
    if not saved.fact:
        return f"- {saved.text}"
    return saved.fact.context_line + (f' (quoting "{shorten(saved.quote, 200)}")' if saved.quote else " (no quote)")


def _within(room: int, lines: Iterable[str]) -> list[str]:
    kept: dict[str, None] = {}
    for line in lines:
        if line not in kept:
            room -= len(line) + 1
            if room < 0:
                break
            kept[line] = None
    return list(kept)


def _related(memory: Memory, said: list[str]) -> list[Fact]:
    """Each turn's best match, then each one's second best, and so on; then the highest ranked of the others."""
    matches = []
    for text in said:
        query = search.Query(memory, text)
        scored = sorted(((query.score(terms), n) for n, terms in query.candidates()), reverse=True)
        matches.append([n for _, n in scored[:8]])
    top = memory.query(f"SELECT n FROM ({memory.loaded('n, score')}) ORDER BY score DESC LIMIT 80")
    return memory.at_rows([*(n for rank in zip_longest(*matches) for n in rank if n is not None), *(n for (n,) in top)])


def _closest(lines: list[str], said: list[str]) -> list[str]:
    terms = set(words.terms(" ".join(said))) if lines else set()
    ranked = sorted(lines, key=lambda line: -len(terms.intersection(words.terms(line))))
    return _within(SKILLS_ROOM, (shorten(line, 300) for line in ranked))


def _earlier(history: History, exchanges: list[Exchange]) -> Iterator[str]:
    """From this project only, since another may not have picked this agent."""
    project, conversation = exchanges[0].turn["project"], exchanges[0].turn["conversation"]
    found = [history.passages(each.text, project=project, without_conversation=conversation) for each in exchanges]
    for hit in (hit for rank in zip_longest(*found) for hit in rank if hit):
        yield f"- {ids.timestamp(hit.time)[:10]}: {shorten(hit.snippet, 300)}"
