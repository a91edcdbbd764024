"""Writes a skill's files: from the distiller's reply, or where that is of no use, from the recorded steps."""

import re
from dataclasses import dataclass, field, replace

from sla.core.screen import clean, rejection_reason
from sla.llm import prompt_text
from sla.proposals import ledger
from sla.proposals.ledger import Observation, Occurrence
from sla.runtime import ids, paths, words
from sla.skills import spec
from sla.store.facts import one_line, shorten

MAX_EXAMPLES = 8
MAX_ITEMS = 40
MAX_CHARACTERS = 16_000
MAX_REFERENCES = 3
MAX_DESCRIPTION = 1_000
# The distiller's steps share at least this much of the tellings' terms, or they are about something else.
_FAITHFUL = 0.2


@dataclass
class Draft:
    description: str
    steps: list[str]
    when: list[str] = field(default_factory=list)
    examples: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    references: dict[str, str] = field(default_factory=dict)


def _latest_occurrences(observation: Observation) -> list[Occurrence]:
    """Oldest first."""
    return sorted(observation.evidence, key=lambda each: each.time)


def prompt(observation: Observation) -> str:
    def told(each: Occurrence) -> str:
        said = [f"The user said: {each.quote}"] * bool(each.quote)
        return "\n".join([f"Date: {each.time[:10]}", *said, each.description, _numbered(each.steps)])

    parts = [prompt_text.tagged("workflow-name", observation.name)]
    parts += [prompt_text.tagged("telling", told(each)) for each in _latest_occurrences(observation)[-MAX_EXAMPLES:]]
    if observation.counterexamples:
        parts.append(prompt_text.tagged("exceptions", _listed([each.quote for each in observation.counterexamples])))
    return prompt_text.prompt("distiller.md", parts)


def from_steps(observation: Observation) -> Draft:
    """The fullest telling, and the latest among equals. Code cannot merge them, so what it lacks becomes a caveat."""
    told = _latest_occurrences(observation)
    best = max(reversed(told), key=lambda each: len(each.steps))
    known, caveats = best.terms, [f'The user once said: "{each.quote}"' for each in observation.counterexamples]
    for step in (step for each in reversed(told) for step in each.steps):
        terms, commands = set(words.terms(step)), replace(best, steps=[step]).commands
        if len(terms - known) > len(terms) / 2 or (terms - known and commands - best.commands):
            caveats.append(f"Another time the steps included: {step}")
            known |= terms
    examples = [f'"{shorten(quote, 300)}"' for quote in dict.fromkeys(each.quote for each in told) if quote]
    description = _use_when(observation.description or best.description, observation.name)
    return Draft(description, best.steps, [description], examples[-3:], caveats[:10], observation.name.split("-"))


def from_reply(observation: Observation, operations: list[object]) -> Draft | None:
    plain, told = from_steps(observation), set().union(*(each.terms for each in observation.evidence))
    for given in (each for each in operations if isinstance(each, dict) and each.get("op") == "skill"):
        description, references = given.get("description"), given.get("references")
        draft = Draft(
            _use_when(description, observation.name) if isinstance(description, str) else plain.description,
            _texts(given.get("steps")),
            _texts(given.get("when")) or plain.when,
            _texts(given.get("examples")) or plain.examples,
            _texts(given.get("caveats")),
            _texts(given.get("tags")) or plain.tags,
        )
        for name, text in list(references.items())[:MAX_REFERENCES] if isinstance(references, dict) else ():
            stem = name.removeprefix("references/").removesuffix(".md")
            if isinstance(text, str) and re.fullmatch(r"[a-z0-9][a-z0-9-]{0,40}", stem):
                draft.references[f"references/{stem}.md"] = clean(text).strip() + "\n"
        whole = "\n".join(files(observation, observation.name, draft).values())
        is_faithful = len(told.intersection(words.terms(whole[whole.find("\n## Steps") :]))) >= _FAITHFUL * len(told)
        if draft.steps and is_faithful and len(whole) <= MAX_CHARACTERS and not rejection_reason(whole):
            return draft
    return None


def _texts(given: object) -> list[str]:
    items = given if isinstance(given, list) else [given]
    return [text for each in items[:MAX_ITEMS] if isinstance(each, str) and (text := clean(each).strip())]


def _use_when(description: str, name: str) -> str:
    text = one_line(clean(description)) or name.replace("-", " ") + "."
    if rest := re.match(r"(?i)(?:use (?:this (?:skill )?)?)?when(?:ever)?\b(.*)", text):
        return shorten(f"Use when{rest[1]}", MAX_DESCRIPTION)
    return shorten(f"Use when the task is: {text}", MAX_DESCRIPTION)


def signature(observation: Observation) -> str:
    """The same for the same steps, whatever their name."""
    return ids.digest(" ".join(sorted(set(words.terms("\n".join(from_steps(observation).steps))))), 16)


def files(observation: Observation, name: str, draft: Draft) -> dict[str, str]:
    unlisted = [f"See `{file}`." for file in draft.references if not any(file in step for step in draft.steps)]
    sections = {
        "title": observation.name.replace("-", " ").capitalize(),
        "when": _listed(draft.when),
        "steps": _numbered(draft.steps),
        "examples": _listed(draft.examples or [f'"{observation.name.replace("-", " ").capitalize()}, please."']),
        "caveats": _listed([*draft.caveats, *unlisted] or ["None are known."]),
    }
    tags = [tag for text in [observation.kind, *draft.tags] if (tag := ledger.slug(text)[:30])]
    metadata = {"author": "sla", "id": observation.id, "tags": ", ".join(list(dict.fromkeys(tags))[:8])}
    body = paths.template("skill.md").format_map(sections)
    main = spec.render(name, draft.description, body, {**metadata, "signature": signature(observation)})
    return {"SKILL.md": main, **draft.references}


def _listed(items: list[str]) -> str:
    return "\n".join("- " + item.replace("\n", "\n  ") for item in items)


def _numbered(steps: list[str]) -> str:
    bare = (re.sub(r"^(?:\d{1,2}[.)]|[-*])\s+", "", step) for step in steps)
    return "\n".join(f"{number}. " + step.replace("\n", "\n   ") for number, step in enumerate(bare, 1))
