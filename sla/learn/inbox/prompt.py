"""Builds the prompt that asks a model for the rules in a review note."""

import re
from collections.abc import Iterator

from sla.core.projects import Location
from sla.learn.inbox import personal
from sla.learn.inbox.items import Item
from sla.llm import prompt_text
from sla.proposals import storage, targets
from sla.proposals.proposal import Proposal
from sla.runtime import files
from sla.store import skill_lookup
from sla.store.facts import shorten
from sla.store.store import Store

KEY = "inbox:"
PART_CHARACTERS = 40_000
MAX_BLOCK_CHARACTERS = 6_000
# Matches code, which stays, or an HTML comment. GitHub does not display those, so no reviewer has seen them.
_CODE_OR_COMMENT = re.compile(rf"{personal.CODE}|<!--[\s\S]*?(?:(-->)|(?=\n## [\w ]+ by @)|\Z)")


def readable(item: Item) -> str:
    """The note as a model may see it: without HTML comments or personal data."""
    visible = _CODE_OR_COMMENT.sub(lambda match: "" if match[1] else match[0], item.text)
    return personal.scrubbed(visible, item.text)


def parts(text: str) -> Iterator[str]:
    """Splits a long note into parts that each fit one prompt, between comments where possible."""
    while len(text) > PART_CHARACTERS:
        cuts = (text.rfind(gap, PART_CHARACTERS // 2, PART_CHARACTERS) for gap in ("\n## ", "\n\n", "\n", " "))
        cut = next((each for each in cuts if each > 0), PART_CHARACTERS)
        yield text[:cut]
        text = text[cut:]
    if text.strip():
        yield text


def earlier(location: Location) -> list[Proposal]:
    """Every proposal of this project that came from the inbox."""
    return [each for each in storage.at(location, decided_too=True) if each.key.startswith(KEY)]


def offered(location: Location) -> list[str]:
    """The targets that a model may suggest. A reviewer of one project has no say over other projects."""
    return [each for each in targets.choices(location) if each not in ("everywhere", "persona") and each[0] not in "~/"]


def render(store: Store, item: Item, part: str) -> str:
    location = store.location
    descriptions = {
        targets.SKILL + name: f": {shorten(description, 200)}"
        for name, description in skill_lookup.described(store.profile, store.scopes)
    }
    in_files = [path for path in targets.instruction_files(location) if targets.is_inside(path, location.root)]
    known = [
        "\n".join(f"- {fact.rule}" for fact in store.facts()[:200]),
        "\n".join(files.read_text(path)[:MAX_BLOCK_CHARACTERS] for path in in_files),
    ]
    target_lines = [f"- {each}{descriptions.get(each, '')}" for each in offered(location)]
    candidate_lines = [f"- [{each.id}] {each.title}" for each in reversed(earlier(location))]
    blocks = {
        "targets": "\n".join(target_lines)[:MAX_BLOCK_CHARACTERS],
        "known": "\n".join(personal.scrubbed(text)[:MAX_BLOCK_CHARACTERS] for text in known).strip(),
        "candidates": "\n".join(candidate_lines)[:MAX_BLOCK_CHARACTERS],
        "note": part.strip(),
    }
    data = [prompt_text.tagged(name, text) for name, text in blocks.items() if text]
    return prompt_text.prompt("inbox.md", data, category=item.category or "other")
