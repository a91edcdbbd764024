"""Writes a skill's files: from the distiller's reply, or where that is of no use, from the recorded steps."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from sla.core.errors import SlaError
from sla.core.projects import Location
from sla.core.screen import clean, rejection_reason
from sla.llm import prompt_text
from sla.llm.task import ModelTask, Operation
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


class DraftTask(ModelTask[Operation, Draft]):
    """Asks a model to write one skill from the recorded examples of a workflow."""

    purpose = "skills"
    operation_type = Operation

    def __init__(self, observation: Observation, location: Location) -> None:
        self.observation = observation
        self.location = location

    def prompt(self) -> str:
        parts = [prompt_text.tagged("workflow-name", self.observation.name)]
        for occurrence in _latest_occurrences(self.observation)[-MAX_EXAMPLES:]:
            lines = [f"Date: {occurrence.time[:10]}"]
            if occurrence.quote:
                lines.append(f"The user said: {occurrence.quote}")
            lines += [occurrence.description, _numbered(occurrence.steps)]
            parts.append(prompt_text.tagged("telling", "\n".join(lines)))
        if self.observation.counterexamples:
            quotes = [each.quote for each in self.observation.counterexamples]
            parts.append(prompt_text.tagged("exceptions", _listed(quotes)))
        return prompt_text.prompt("distiller.md", parts)

    def handlers(self) -> Mapping[str, Callable[[Operation], Draft]]:
        return {"skill": self._skill}

    def _skill(self, operation: Operation) -> Draft:
        # The draft that needs no model supplies whatever the reply leaves out.
        fallback = from_steps(self.observation)
        draft = Draft(
            description=fallback.description,
            steps=_texts(operation, "steps"),
            when=_texts(operation, "when") or fallback.when,
            examples=_texts(operation, "examples") or fallback.examples,
            caveats=_texts(operation, "caveats"),
            tags=_texts(operation, "tags") or fallback.tags,
            references=_references(operation),
        )
        description = operation.get("description")
        if isinstance(description, str):
            draft.description = _use_when(description, self.observation.name)
        self._check(draft)
        return draft

    def _check(self, draft: Draft) -> None:
        text = "\n".join(files(self.observation, self.observation.name, draft).values())
        if not draft.steps or len(text) > MAX_CHARACTERS or rejection_reason(text):
            raise SlaError("it has no steps, is too long, or reads like an attempt to override a model's instructions")
        recorded_terms = {term for occurrence in self.observation.evidence for term in occurrence.terms}
        drafted_terms = words.terms(text[text.find("\n## Steps") :])
        if len(recorded_terms.intersection(drafted_terms)) < _FAITHFUL * len(recorded_terms):
            raise SlaError("its steps are about something else")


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


def _texts(operation: Operation, key: str) -> list[str]:
    texts = [clean(item).strip() for item in operation.items(key)[:MAX_ITEMS] if isinstance(item, str)]
    return [text for text in texts if text]


def _references(operation: Operation) -> dict[str, str]:
    given = operation.get("references")
    if not isinstance(given, dict):
        return {}
    references = {}
    for name, text in list(given.items())[:MAX_REFERENCES]:
        stem = name.removeprefix("references/").removesuffix(".md")
        if isinstance(text, str) and re.fullmatch(r"[a-z0-9][a-z0-9-]{0,40}", stem):
            references[f"references/{stem}.md"] = clean(text).strip() + "\n"
    return references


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
