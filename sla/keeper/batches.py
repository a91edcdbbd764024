"""What the model is shown: the facts that it has not judged as they are now, a bounded batch at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from sla.keeper import rule_based
from sla.keeper.decisions import protection
from sla.keeper.fact_sets import FactSet, wording
from sla.llm import prompt_text
from sla.llm.prompt_text import escape, tagged
from sla.runtime import ids
from sla.skills import catalog
from sla.store import persona, search, skill_files, skill_lookup, skills
from sla.store.facts import Fact, shorten
from sla.store.scopes import Scope
from sla.store.skills import Skill

MAX_FACTS = 40
MAX_CHARACTERS = 30_000
FACT_CHARACTERS = 2_500
EXCERPT_CHARACTERS = 700
NEIGHBOURS = 3
SKILL_CHARACTERS = 4_000
SKILLS_ROOM = 20_000


@dataclass
class Batch:
    """`marks` say, by id, in what state each thing was judged."""

    fact_set: FactSet
    facts: dict[str, str] = field(default_factory=dict)
    skills: list[Skill] = field(default_factory=list)
    persona: Scope | None = None
    marks: dict[str, str] = field(default_factory=dict)

    @property
    def parts(self) -> list[str]:
        parts = list(self.facts.values())
        if self.persona:
            budget = f" budget='{persona.BUDGET} bytes, so aim at {persona.BUDGET * 9 // 10}'"
            parts.append(tagged("persona", persona.spoken(persona.source(self.persona))[:12_000], budget))
        texts = [f"skill: {skill.name}\n{_body(skill)}" for skill in self.skills]
        return parts + [tagged("skills", "\n\n".join(texts))] * bool(texts)


def prompt(batches: list[Batch]) -> str:
    return prompt_text.prompt(
        "memory-keeper.md", [part for batch in batches for part in batch.parts], today=ids.timestamp()[:10]
    )


def mark(fact_set: FactSet, fact: Fact) -> str:
    return wording(fact) + fact_set.examinations[fact.id].fingerprint


def unjudged(fact_set: FactSet, judged: dict[str, str]) -> list[Fact]:
    """Those with evidence against them go first."""
    found = [fact for fact in fact_set.facts if judged.get(fact.id) != mark(fact_set, fact)]
    return sorted(
        found, key=lambda f: (not fact_set.examinations[f.id].stale, not fact_set.examinations[f.id].doubts, -f.score)
    )


def of(fact_set: FactSet, judged: dict[str, str]) -> Iterator[Batch]:
    batch, done = _first(fact_set, judged), set[str]()
    waiting = unjudged(fact_set, judged)[::-1]
    pending = {fact.id for fact in waiting}
    while waiting:
        if (fact := waiting.pop()).id in done:
            continue
        neighbours = _neighbours(fact_set, fact)
        # They come next, so that they need not be sent again in a later batch.
        waiting += [each for each in neighbours if each.id in pending]
        # A duplicate or a contradiction shows only beside the other fact.
        texts = {each.id: _described(fact_set, each) for each in [fact, *neighbours] if each.id not in batch.facts}
        size = sum(map(len, [*batch.facts.values(), *texts.values()]))
        if batch.facts and (len(batch.facts) + len(texts) > MAX_FACTS or size > MAX_CHARACTERS):
            yield batch
            batch = Batch(fact_set)
            texts = {each.id: _described(fact_set, each) for each in [fact, *neighbours]}
        batch.facts |= texts
        batch.marks[fact.id] = mark(fact_set, fact)
        done.add(fact.id)
    if batch.marks:
        yield batch


def _first(fact_set: FactSet, judged: dict[str, str]) -> Batch:
    """With the persona if it is over its budget, and the skills that are short enough to be folded."""
    batch, room = Batch(fact_set), SKILLS_ROOM
    for scope in fact_set.scopes:
        text, key = persona.source(scope), f"persona {scope.name}"
        is_over = persona.size(text) > persona.BUDGET and persona.read(scope)  # Empty if no model may read it.
        if not batch.persona and is_over and judged.get(key) != ids.digest(text):
            batch.persona, batch.marks[key] = scope, ids.digest(text)
    short = []
    for skill in skill_lookup.at(fact_set.store.profile, fact_set.scopes):
        if len(_body(skill)) <= min(room, SKILL_CHARACTERS) and not skill_files.rejection_reason(skill):
            room -= len(_body(skill))
            short.append(skill)
    state = ids.digest("".join(map(_body, short)))
    if len(short) > 1 and judged.get("skills ") != state:
        batch.skills, batch.marks["skills "] = short, state
    return batch


def _body(skill: Skill) -> str:
    return catalog.files_of(skill).get(skills.MAIN, "")


def _neighbours(fact_set: FactSet, fact: Fact) -> list[Fact]:
    rows = (
        search.overlapping(fact_set.store, fact.text)[: NEIGHBOURS + 1]
        + search.relevant(fact_set.store, fact.text)[:NEIGHBOURS]
    )
    found = (fact_set.by_id.get(each.id) for each in fact_set.store.at_rows(rows) if each.id != fact.id)
    return [each for each in found if each and each.scope.key == fact.scope.key][:NEIGHBOURS]


def _described(fact_set: FactSet, fact: Fact) -> str:
    examination = fact_set.examinations[fact.id]
    labels = [
        f"id: {fact.id}",
        f"scope: {fact.scope.name}",
        *["needs triggers"] * (not (fact.triggers or protection([fact]))),
    ]
    lines = [", ".join(labels), fact.text if len(fact.text) <= FACT_CHARACTERS else shorten(fact.text, FACT_CHARACTERS)]
    details = {
        "Under the heading": rule_based.heading_of(fact),
        "Summary": rule_based.summary_of(fact),
        "Why": fact.why,
        "How": fact.how,
        "For the paths": ", ".join(fact.paths),
    }
    lines += [f"{label}: {shorten(text, 400)}" for label, text in details.items() if text]
    lines += [f"stale: {clue.reason}" for clue in examination.stale[:5]] + [
        f"doubt: {d}" for d in examination.doubts[:5]
    ]
    found = fact_set.survey.excerpts(fact, EXCERPT_CHARACTERS) if fact_set.survey else []
    excerpts = [tagged("excerpt", f"{path}\n{text}") for path, text in found]
    return "\n".join(["<fact>", escape("\n".join(lines)), *excerpts, "</fact>"])
