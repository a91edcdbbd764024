"""What a model is shown of a note, and the prompt around it."""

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
ROOM = 6_000
# GitHub shows no comment, so no reviewer stands behind one. Markers of a turn's end, and sla's own, are of this kind.
_UNSEEN = re.compile(rf"{personal.CODE}|<!--[\s\S]*?(?:(-->)|(?=\n## [\w ]+ by @)|\Z)")


def readable(item: Item) -> str:
    return personal.scrubbed(_UNSEEN.sub(lambda match: "" if match[1] else match[0], item.text), item.text)


def parts(text: str) -> Iterator[str]:
    """Cut between comments where that is possible."""
    while len(text) > PART_CHARACTERS:
        cuts = (text.rfind(gap, PART_CHARACTERS // 2, PART_CHARACTERS) for gap in ("\n## ", "\n\n", "\n", " "))
        cut = next((each for each in cuts if each > 0), PART_CHARACTERS)
        yield text[:cut]
        text = text[cut:]
    if text.strip():
        yield text


def earlier(location: Location) -> list[Proposal]:
    return [each for each in storage.at(location, decided_too=True) if each.key.startswith(KEY)]


def offered(location: Location) -> list[str]:
    """A reviewer of one project has no say about the others."""
    return [each for each in targets.choices(location) if each not in ("everywhere", "persona") and each[0] not in "~/"]


def render(store: Store, item: Item, part: str) -> str:
    location = store.location
    uses = {
        targets.SKILL + name: f": {shorten(use, 200)}"
        for name, use in skill_lookup.described(store.profile, store.scopes)
    }
    in_files = [path for path in targets.instruction_files(location) if targets.is_inside(path, location.root)]
    known = [
        "\n".join(f"- {fact.rule}" for fact in store.facts()[:200]),
        "\n".join(files.read_text(path)[:ROOM] for path in in_files),
    ]
    blocks = {
        "targets": "\n".join(f"- {each}{uses.get(each, '')}" for each in offered(location))[:ROOM],
        "known": "\n".join(personal.scrubbed(text)[:ROOM] for text in known).strip(),
        "candidates": "\n".join(f"- [{each.id}] {each.title}" for each in reversed(earlier(location)))[:ROOM],
        "note": part.strip(),
    }
    data = [prompt_text.tagged(name, text) for name, text in blocks.items() if text]
    return prompt_text.prompt("inbox.md", data, category=item.category or "other")
