"""Imports what an agent's model adds to a memory of its own, so that the other agents learn it too."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from sla import formats
from sla.core import error_log, feeds
from sla.core.errors import SlaError
from sla.core.screen import rejection_reason
from sla.core.transaction import Transaction
from sla.formats import Item, Note, Skipped
from sla.learn import remember, saving
from sla.learn.importing import Import, origin
from sla.learn.submit import Request, judge
from sla.runtime import ids, paths
from sla.store.changes import Change
from sla.store.facts import Fact
from sla.store.saves import Save
from sla.store.scopes import Scope
from sla.store.store import Store


def _notes(folder: str) -> list[Note]:
    # Pointed at sla's own store, the agent writes facts directly.
    is_foreign = os.path.isdir(folder) and not paths.is_within(os.path.realpath(folder), os.path.realpath(paths.home()))
    return [item for item in formats.read(folder) if isinstance(item, Note)] if is_foreign else []


def _line_digest(note: Note, line: str) -> str:
    return ids.digest(os.path.realpath(note.source) + line.strip())


def _lines(note: Note) -> set[str]:
    return {_line_digest(note, line) for line in f"{note.text}\n{note.why}\n{note.how}".splitlines() if line.strip()}


def _position(stamp: int, notes: list[Note], scope: Scope, unsaid: set[str]) -> dict[str, Any]:
    """`unsaid` holds the digests of the lines that were written in a pause or with sla off."""
    seen: dict[str, list[str]] = {}
    for note in notes:
        seen.setdefault(ids.digest(note.source), []).append(origin(scope, note.text, note.title))
    lines = sorted(line for note in notes for line in _lines(note))
    return {"stamp": stamp, "seen": seen, "lines": lines, "unsaid": sorted(unsaid)}


def skip_to_end(feed: dict[str, Any], scope: Scope, position: dict[str, Any] | None = None) -> dict[str, Any]:
    """Pass over what a feed holds now. Given its last position, what came since was not to be heard, and never is."""
    if feed["kind"] == "history":
        return feeds.end_of(feed["path"])
    stamp, notes, unsaid = feeds.stamp(feed["path"]), _notes(feed["path"]), set()
    if position:
        unsaid = {line for note in notes for line in _lines(note)} - {*position["lines"]} | {*position["unsaid"]}
    return _position(stamp, _without(notes, unsaid), scope, unsaid)


def _without(notes: list[Note], unsaid: set[str]) -> list[Note]:
    def said(note: Note, text: str) -> str:
        return "\n".join(line for line in text.splitlines() if _line_digest(note, line) not in unsaid).strip()

    kept = []
    for note in notes:
        if unsaid & _lines(note):  # Its title and description may sum up the very words that go.
            note = Note(
                said(note, note.text), note.source, why=said(note, note.why), how=said(note, note.how), type=note.type
            )
        kept += [note] * bool(note.text)
    return kept


def without_unsaid(items: Iterable[Item]) -> Iterator[Item]:
    """An import by hand, too, leaves out what a model wrote down in a pause or with sla off."""
    unsaid = {line for position in feeds.positions().values() for line in position.get("unsaid", [])}
    for item in items:
        if unsaid and isinstance(item, Note) and unsaid & _lines(item):
            yield from _without([item], unsaid)
            yield Skipped(item.source, "part of it was written while learning was paused or sla was off")
        else:
            yield item


def take(
    txn: Transaction, store: Store, agent: str, folder: str, position: dict[str, Any]
) -> tuple[Change, dict[str, Any]]:
    """A model wrote these, so they go to the repo scope only, unpinned, and may be held like any other save."""
    scope, stamp, unsaid = store.scopes[0], feeds.stamp(folder), set(position.get("unsaid", []))
    notes = _without(_notes(folder), unsaid)
    after, job = _position(stamp, notes, scope, unsaid), Import(store, f"{agent}'s own memory", scope.name)
    job.change.source = {"agent": agent}
    for note in notes if "seen" in position and scope.name == "repo" else ():
        before, now = position["seen"].get(ids.digest(note.source), []), after["seen"][ids.digest(note.source)]
        if origin(scope, note.text, note.title) in before:
            continue
        # One passage of a file gave way to one other: that is a correction.
        gone, come = set(before) - set(now), set(now) - set(before)
        earlier = gone.pop() if len(gone) == len(come) == 1 else ""
        old = _untouched(store, scope, earlier)
        is_users = not old and bool(earlier and store.imports_of(earlier))
        verdict = judge(Request(store.location, doubt=_doubt_about(note, is_users)))
        if not verdict.may_apply:
            _hold(txn, store, agent, note, verdict.reason)
        elif id := job.add_note(replace(note, pinned=False, count=1), even_if_retired=bool(old)):
            for fact in old:
                job.change.retire(fact, successor=id)
    return job.change, after


def _untouched(store: Store, scope: Scope, source: str) -> list[Fact]:
    """The fact from a note's earlier wording, unless the user has made it their own since."""
    found = store.imported_from(source) if source else []
    return [f for f in found if not f.is_protected and f.count == 1 and origin(scope, f.text, f.title) == source]


def _doubt_about(note: Note, rewrites_users_fact: bool) -> str:
    rejection = rejection_reason(f"{note.text}\n{note.why}\n{note.how}\n{note.original}")
    if rejection:
        return f"it {rejection}"
    if rewrites_users_fact:
        return "it rewrites a fact that you have changed or forgotten"
    return ""


def _hold(txn: Transaction, store: Store, agent: str, note: Note, reason: str) -> None:
    try:
        save = Save.checked({key: getattr(note, key) for key in ("text", "title", "why", "how", "type")})
    except SlaError:
        error_log.record(
            store.profile, agent, f"{note.source} is too long to be held. `sla import` takes it, if you want it"
        )
        return
    remember.commit(txn, store, saving.hold(store, save, reason, {"agent": agent}, ids.new_id())[0])
