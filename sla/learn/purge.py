"""Erases a fact, and its text wherever sla has kept a copy."""

import os

from sla import proposals
from sla.core import faults, files, paths, transaction, turns
from sla.core.errors import ParseError
from sla.core.transaction import Write
from sla.learn.authority import words
from sla.memory import factfile, journal, views
from sla.memory.facts import Fact
from sla.memory.journal import Entry
from sla.memory.store import Memory


def purge(memory: Memory, fact: Fact) -> None:
    """Call this with the lock held. It leaves no journal entry, since that would be one more copy."""
    entries = list(journal.entries())
    own = [entry for entry in entries if _facts_of(entry) & {fact.id}]
    texts = {fact.text, fact.rule, *(text for entry in own for text in _earlier_texts(entry, fact))}
    copies = _Finder(texts)
    quotes = _Finder({entry.source.get("quote", "") for entry in own} | texts)

    doomed = [path for path in proposals.proposal_files() if path == proposals.path_of(fact.id) or copies.in_file(path)]
    held = {os.path.basename(path).removesuffix(".md") for path in doomed}
    doomed += [path for path in turns.turn_files() if quotes.in_text(str((files.read_json(path) or {}).get("text")))]
    doomed += [log for log in (faults.path(), faults.path() + ".old") if copies.in_file(log)]
    writes = [transaction.put(path, None) for path in [fact.path, *doomed]]
    for entry in entries:
        # An earlier fact with the same words, since undone, has left them in the journal under another id.
        twins = {id for id, write in entry.writes if id and any(copies.in_bytes(data) for data in write.both)}
        if concerned := _facts_of(entry) & {fact.id, *held, *twins}:
            writes.append(_without(entry, concerned))
    transaction.commit(writes)

    memory.cache.close()
    for cached in (paths.cache(), paths.cache() + "-journal"):
        files.remove(cached)
    views.publish(memory, all_projects=True)
    # Context files of checkouts that are gone are refreshed by nothing.
    for folder, _, names in os.walk(paths.home("views")):
        for path in (os.path.join(folder, name) for name in names):
            if f"[{fact.id}]" in files.read_text(path):
                files.remove(path)


def _facts_of(entry: Entry) -> set[str]:
    return {id for id, _ in entry.writes if id} | {event["fact"] for event in entry.events}


def _earlier_texts(entry: Entry, fact: Fact) -> list[str]:
    texts = []
    for id, write in entry.writes:
        for data in filter(None, write.both if id == fact.id and write.path != proposals.path_of(id) else ()):
            try:
                texts.append(factfile.parse(factfile.decode(data), fact.file, id)["text"])
            except ParseError:
                continue
    return texts


def _without(entry: Entry, ids: set[str]) -> Write:
    entry.writes = [(id, write) for id, write in entry.writes if id not in ids]
    entry.events = [event for event in entry.events if event["fact"] not in ids]
    entry.summary, entry.source = "a change, part of which was purged", {}
    return entry.stored() if _facts_of(entry) else transaction.put(entry.path, None)


class _Finder:
    """Finds texts whatever their case, punctuation or line breaks."""

    def __init__(self, texts: set[str]) -> None:
        self._needles = [f" {' '.join(found)} " for found in map(words, texts) if found]

    def in_text(self, text: str) -> bool:
        haystack = f" {' '.join(words(text))} "
        return any(needle in haystack for needle in self._needles)

    def in_bytes(self, data: bytes | None) -> bool:
        return self.in_text((data or b"").decode(errors="replace"))

    def in_file(self, path: str) -> bool:
        return self.in_bytes(files.read(path))
