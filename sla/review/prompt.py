"""The prompt for one batch."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest

from sla.agents.history.index import History
from sla.agents.transcripts import Message
from sla.llm import prompt_text
from sla.llm.prompt_text import tagged
from sla.proposals import ledger
from sla.review import excerpts
from sla.review.excerpts import Exchange
from sla.review.held import Held
from sla.review.saved import Saved
from sla.runtime import ids, paths, words
from sla.skills import catalog
from sla.store import persona, search, skill_files
from sla.store.facts import Fact, shorten
from sla.store.skills import Skill
from sla.store.store import Store

# Characters for each part. A small memory is shown whole, since a repeat may share no word with its fact.
FACTS_ROOM = 6_000
SKILLS_ROOM = 1_500
EARLIER_ROOM = 2_000
SAVED_ROOM = 4_000
SKILL_FILES_ROOM = 10_000
MAX_OPEN_SKILLS = 3


def render(
    store: Store, exchanges: list[Exchange], saved: list[Saved], held: list[Held], history: History | None
) -> str:
    said, listed = [each.text for each in exchanges], {each.fact.id for each in saved if each.fact}
    known = [skill for skill in catalog.everything(store.location) if not skill_files.rejection_reason(skill)]
    seen = ledger.shown_to(store.location, exchanges[0].turn["agent"])
    workflows = [_workflow_line(each) for each in seen if each.status != "resolved"]
    parts = {
        "persona": [line for scope in store.scopes for line in persona.read(scope).splitlines()],
        "memory": _within(FACTS_ROOM, (f.context_line for f in _related(store, said) if f.id not in listed)),
        "skills": _closest([f"- {skill.name}: {skill.description}" for skill in known], said),
        "workflows": _closest(workflows, said),
        "earlier": _within(EARLIER_ROOM, _earlier(history, exchanges)) if history else [],
        "saved": _within(SAVED_ROOM, map(_saved_line, saved)),
        "held": [_held_line(each) for each in held],
    }
    opened = list(_skill_files(known, exchanges))
    # The operations that have nothing to work on are not explained.
    extras = ["reviewer-workflows.md"] * bool(workflows) + ["reviewer-skills.md"] * bool(opened)
    if held:
        extras.append("reviewer-held.md")
    blocks = [paths.template(name).strip() for name in ["reviewer-guards.md", *extras]]
    blocks += [tagged(name, "\n".join(lines)) for name, lines in parts.items() if lines]
    conversation = "\n".join(["<conversation>", *chain.from_iterable(map(_exchange, exchanges)), "</conversation>"])
    kinds = ", ".join(dict.fromkeys(ledger.kinds("skills.detect") + ledger.kinds("skills.ignore"))) or "workflow"
    return prompt_text.prompt("reviewer.md", [*blocks, *opened, conversation], kinds=kinds)


def _workflow_line(observation: ledger.Observation) -> str:
    steps = "; ".join(observation.evidence[-1].steps)
    return f"- [{observation.id}] {observation.name}: {shorten(observation.description, 120)} Steps: {steps}"


def _skill_files(known: list[Skill], exchanges: list[Exchange]) -> Iterator[str]:
    """Those of the skills that the conversation names, and then of those that share the most with it."""
    around = [f"{m.call}\n{m.text[:200]}" for each in exchanges for m in [*each.before, *each.after]]
    whole = "\n".join([*(each.text for each in exchanges), *around])
    terms = {term for each in exchanges for term in words.terms(each.text)} if known else set()
    texts = {skill.folder: catalog.files_of(skill) for skill in known[:200]}

    def bearing(skill: Skill) -> float:
        if re.search(rf"(?<![\w-]){re.escape(skill.name)}(?![\w-])", whole):
            return 100
        topic = terms.intersection(words.terms(f"{skill.name} {skill.description}"))
        inside = terms.intersection(words.terms("\n".join(texts[skill.folder].values())[:SKILL_FILES_ROOM]))
        return sum(0.5 if words.is_ordinary(term) else 1 for term in [*topic, *topic, *inside])

    room, scored = SKILL_FILES_ROOM, sorted(((bearing(skill), n) for n, skill in enumerate(known[:200])), reverse=True)
    for skill in (known[n] for score, n in scored[:MAX_OPEN_SKILLS] if score >= 1.5):
        ranked = sorted(
            texts[skill.folder].items(), key=lambda pair: -len(terms.intersection(words.terms(pair[1][:20_000])))
        )
        for file, text in ranked:
            if room > 500:
                yield tagged("skill-file", f"skill: {skill.name}\nfile: {file}\n\n{_passages(text, terms, room // 2)}")
                room -= min(len(text), room // 2) + 100


def _passages(text: str, terms: set[str], room: int) -> str:
    """A long file gives the lines that share the most with the turns."""
    if len(text) <= room:
        return text
    lines, kept = text.splitlines()[:5_000], set()
    for n in sorted(range(len(lines)), key=lambda n: -len(terms.intersection(words.terms(lines[n][:1_000])))):
        if len(lines[n]) + 7 <= room:
            room -= len(lines[n]) + 7
            kept.add(n)
    return "\n".join(lines[n] + "\n[...]" * (n + 1 not in kept) for n in sorted(kept))


def _exchange(exchange: Exchange) -> list[str]:
    return [*map(_message, exchange.before), tagged("turn", exchange.text), *map(_message, exchange.shown)]


def _message(message: Message) -> str:
    outcome = " inconclusive" if message.inconclusive else " failed" * message.failed
    return tagged("tool" if message.role == "tool" else "reply", excerpts.brief(message), outcome)


def _saved_line(saved: Saved) -> str:
    if not saved.fact:
        return f"- {saved.text}"
    return saved.fact.context_line + (f' (quoting "{shorten(saved.quote, 200)}")' if saved.quote else " (no quote)")


def _held_line(held: Held) -> str:
    """Nothing is shortened, since all of it would reach the agents. As JSON, no text can pose as another save."""
    save = held.save
    effect = "a fact for every project" if save.scope == "everywhere" else "a fact for this project"
    shown: dict[str, object] = {"id": held.proposal.id, "becomes": "a line of the persona" if save.style else effect}
    if held.target:
        shown["replaces" if save.replaces else "reinforces"] = f"({held.target.scope.name}) {held.target.text}"
    fields = save.to_json()
    shown |= {key: fields[key] for key in ("text", "why", "how", "title", "paths", "triggers") if key in fields}
    return json.dumps(shown, ensure_ascii=False)


def _within(room: int, lines: Iterable[str]) -> list[str]:
    kept: dict[str, None] = {}
    for line in lines:
        if line not in kept:
            room -= len(line) + 1
            if room < 0:
                break
            kept[line] = None
    return list(kept)


def _related(store: Store, said: list[str]) -> list[Fact]:
    """Each turn's best match, then each one's second best, and so on; then the highest ranked of the others."""
    matches = []
    for text in said:
        query = search.Query(store, text)
        scored = sorted(((query.score(terms), n) for n, terms in query.candidates()), reverse=True)
        matches.append([n for _, n in scored[:8]])
    top = store.query(f"SELECT n FROM ({store.loaded('n, score')}) ORDER BY score DESC LIMIT 80")
    return store.at_rows([*(n for rank in zip_longest(*matches) for n in rank if n is not None), *(n for (n,) in top)])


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
