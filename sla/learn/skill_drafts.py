"""Writes the files of a new skill, from a model's draft or else from the longest recorded example."""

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
# A draft that has less than this share of the recorded examples' terms is off topic.
_MIN_SHARED_TERMS = 0.2


@dataclass
class Draft:
    description: str
    steps: list[str]
    when: list[str] = field(default_factory=list)
    examples: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    references: dict[str, str] = field(default_factory=dict)


def _oldest_first(observation: Observation) -> list[Occurrence]:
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
        for occurrence in _oldest_first(self.observation)[-MAX_EXAMPLES:]:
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
        if len(recorded_terms.intersection(drafted_terms)) < _MIN_SHARED_TERMS * len(recorded_terms):
            raise SlaError("its steps are about something else")


def from_steps(observation: Observation) -> Draft:
    """A draft without a model: the example with the most steps, and the latest one among equals."""
    occurrences = _oldest_first(observation)
    best = max(reversed(occurrences), key=lambda each: len(each.steps))
    caveats = [f'The user once said: "{each.quote}"' for each in observation.counterexamples]
    caveats += [f"Another time the steps included: {step}" for step in _steps_missing_from(best, occurrences)]
    quotes = dict.fromkeys(each.quote for each in occurrences if each.quote)
    examples = [f'"{shorten(quote, 300)}"' for quote in quotes]
    description = _use_when(observation.description or best.description, observation.name)
    return Draft(description, best.steps, [description], examples[-3:], caveats[:10], observation.name.split("-"))


def _steps_missing_from(best: Occurrence, occurrences: list[Occurrence]) -> list[str]:
    """The steps of the other examples that are mostly new words, or that have a new command."""
    known_terms = best.terms
    missing = []
    for occurrence in reversed(occurrences):
        for step in occurrence.steps:
            single = replace(occurrence, steps=[step])
            new_terms = single.terms - known_terms
            has_new_command = not single.commands <= best.commands
            if len(new_terms) > len(single.terms) / 2 or (new_terms and has_new_command):
                missing.append(step)
                known_terms |= new_terms
    return missing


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
    """Words the description as "Use when ...", which is how an agent decides to load a skill."""
    text = one_line(clean(description)) or name.replace("-", " ") + "."
    condition = re.match(r"(?i)(?:use (?:this (?:skill )?)?)?when(?:ever)?\b(.*)", text)
    if condition:
        return shorten(f"Use when{condition[1]}", MAX_DESCRIPTION)
    return shorten(f"Use when the task is: {text}", MAX_DESCRIPTION)


def signature(observation: Observation) -> str:
    """A digest of the workflow's steps, which recognizes the same workflow under another name."""
    terms = set(words.terms("\n".join(from_steps(observation).steps)))
    return ids.digest(" ".join(sorted(terms)), 16)


def files(observation: Observation, name: str, draft: Draft) -> dict[str, str]:
    """The text of each file of the skill, by its path in the skill's folder."""
    title = observation.name.replace("-", " ").capitalize()
    caveats = list(draft.caveats)
    for file in draft.references:
        if not any(file in step for step in draft.steps):
            caveats.append(f"See `{file}`.")
    sections = {
        "title": title,
        "when": _listed(draft.when),
        "steps": _numbered(draft.steps),
        "examples": _listed(draft.examples or [f'"{title}, please."']),
        "caveats": _listed(caveats or ["None are known."]),
    }
    slugs = [ledger.slug(text)[:30] for text in [observation.kind, *draft.tags]]
    tags = list(dict.fromkeys(filter(None, slugs)))[:8]
    metadata = {"author": "sla", "id": observation.id, "tags": ", ".join(tags)}
    body = paths.template("skill.md").format_map(sections)
    main = spec.render(name, draft.description, body, {**metadata, "signature": signature(observation)})
    return {"SKILL.md": main, **draft.references}


def _listed(items: list[str]) -> str:
    return "\n".join("- " + item.replace("\n", "\n  ") for item in items)


def _numbered(steps: list[str]) -> str:
    bare = (re.sub(r"^(?:\d{1,2}[.)]|[-*])\s+", "", step) for step in steps)
    return "\n".join(f"{number}. " + step.replace("\n", "\n   ") for number, step in enumerate(bare, 1))
