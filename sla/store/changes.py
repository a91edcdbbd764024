"""The one write path. Every feature describes a `Change`, and `apply` makes it happen, undoably."""

import os
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from sla.core import encoding, events, frontmatter, notices, transaction
from sla.core.errors import SlaError
from sla.core.redact import MASK
from sla.core.screen import clean
from sla.core.transaction import Transaction, Write
from sla.runtime import files, ids, paths
from sla.runtime.paths import Profile
from sla.store import fact_file, guard_state, journal, new_lines, scopes, skills, views
from sla.store.facts import Fact
from sla.store.scopes import Scope
from sla.store.store import Store


@dataclass
class Change:
    """`source` says who asked and in which words. `bookkeeping` commits with the rest and is never undone.

    `times` are for files to have afterwards, in nanoseconds. A change that `is_wide` reaches into several projects.
    `exact` has the paths of files that hold a skill's text outside a skill, and are no more redacted than one is.
    """

    summary: str
    source: dict[str, str] = field(default_factory=dict)
    writes: list[tuple[str, Write]] = field(default_factory=list)
    events: list[dict[str, Any]] = field(default_factory=list)
    bookkeeping: list[Write] = field(default_factory=list)
    undoes: str = ""
    times: dict[str, int] = field(default_factory=dict)
    is_wide: bool = False
    exact: set[str] = field(default_factory=set)

    def write(self, scope: Scope, path: str, text: str | bytes | None, fact_id: str = "") -> None:
        if not scope.may_follow(path):
            raise SlaError(f"{path} is a link that leads out of the repository, so sla will not write there.")
        ignore = os.path.join(scope.root, ".gitignore")
        if scope.boundary and not os.path.lexists(ignore) and all(write.path != ignore for write in self.bookkeeping):
            self.bookkeeping.append(transaction.put(ignore, scopes.TEAM_IGNORES, 0o666))
        mode = 0o666 if scope.boundary else 0o600
        if text is None and os.path.isfile(path):
            mode = os.stat(path).st_mode & 0o777  # For an undo to give back.
            self._keep_folder(scope, path)
        self.writes.append((fact_id, transaction.put(path, text, mode)))

    def adds_a_mask(self) -> bool:
        """Whether its files will have something masked that was not before."""
        return _adds_a_mask(redacted(self.writes, self.exact))

    def _keep_folder(self, scope: Scope, leaving: str) -> None:
        """To git, a folder whose last file has moved is renamed, which conflicts with another branch's new file."""
        for folder in (scope.facts, skills.folder_of(scope)) if scope.boundary else ():
            keep = os.path.join(folder, ".gitkeep")
            is_kept = os.path.lexists(keep) or any(write.path == keep for write in self.bookkeeping)
            if paths.is_within(leaving, folder) and scope.may_follow(folder) and not is_kept:
                self.bookkeeping.append(transaction.put(keep, "", 0o666))

    def note(self, kind: str, fact_id: str, **details: str) -> None:
        who = {key: self.source[key] for key in ("agent", "conversation") if self.source.get(key)}
        who |= {"via": self.source["by"]} if self.source.get("by") else {}
        self.events.append({"kind": kind, "fact": fact_id, **who, **details})

    def rewrite(self, fact: Fact, text: str) -> None:
        """The id goes into the file now, so it survives a later rename."""
        if frontmatter.parse(text)[0].get("id") != fact.id:
            text = frontmatter.set_key(text, "id", fact.id)
        self.write(fact.scope, fact.path, text, fact.id)

    def move(self, fact: Fact, target: Scope, source: str | None = None, **keys: str | None) -> None:
        text, file = source or source_of(fact), free_name(target, fact.file)
        for key, value in keys.items():
            text = frontmatter.set_key(text, key, value)
        # Two files written by hand under one name have one derived id, so the one that is renamed takes a new one.
        new_id = fact_file.parse(text, file, target.fallback_id(file))["id"]
        self.write(target, os.path.join(target.facts, file), text, new_id)
        self.write(fact.scope, fact.path, None, fact.id)
        # Or what was forgotten here would come back on a branch that never had it.
        if (own := fact.reserve) and target.boundary:
            self.move(own, own.scope.archive if target.archived else own.scope.active, None, **keys)

    def retire(self, fact: Fact, *, successor: str = "", reason: str = "") -> None:
        """Into the archive: replaced by the fact with that id, or else forgotten."""
        keys: dict[str, str | None] = {"reason": reason} if reason else {}
        if successor or fact.replaced_by:
            keys["replaced_by"] = successor or None
        self.move(fact, fact.scope.archive, None, **keys)
        if successor:
            self.note("replaced", fact.id, by=successor)
        else:
            self.note("forgotten", fact.id)


def source_of(fact: Fact) -> str:
    text = encoding.strict_text(files.read(fact.path) or b"")
    return text if "\n" in text else text.replace("\r", "\n")


def free_name(scope: Scope, file: str) -> str:
    stem, suffix = os.path.splitext(file)
    number = 1
    while os.path.lexists(os.path.join(scope.facts, file)):
        number += 1
        file = f"{stem}-{number}{suffix}"
    return file


def apply(txn: Transaction, store: Store, change: Change, *, all_projects: bool = False) -> str:
    """Redact and journal the change, write its files, and refresh the generated ones. Returns its id."""
    id, location, machine = ids.new_id(), store.location, txn.machine_name()
    project = location.project.id if location.project else ""
    # An undo gives back exact bytes, which were checked when they were first written or are the user's own.
    writes = change.writes if change.undoes else redacted(change.writes, change.exact)
    stamped = [events.stamped({**event, "change": id, "project": project}, machine) for event in change.events]
    entry = journal.Entry(
        id=id,
        time=ids.timestamp(),
        summary=clean(change.summary),
        project=project,
        everywhere=change.is_wide or _reaches_everywhere(store.profile, [write.path for _, write in writes]),
        source={key: clean(value) for key, value in change.source.items() if value},
        writes=writes,
        events=stamped,
        undoes=change.undoes,
        file=journal.next_number(txn, store.profile),
        times={id: os.stat(w.path).st_mtime_ns for id, w in writes if id and os.path.isfile(w.path)},
    )
    guard_state.expect(write.after for _, write in writes)
    txn.commit(
        [*(write for _, write in writes), entry.stored(store.profile), *change.bookkeeping],
        {events.log_of(store.profile, machine): events.encode(stamped)} if stamped else {},
    )
    for path, time in change.times.items():
        with suppress(OSError):
            os.utime(path, ns=(time, time))
    if change.source.get("agent") and change.source.get("by") != "user" and _adds_a_mask(writes):
        _tell_of_mask(store.profile)
    store.notice([write.path for _, write in writes])
    views.publish(txn, store, all_projects=all_projects or entry.everywhere)
    for other in filter(None, map(location.registry.location_of, location.registry.projects if change.is_wide else ())):
        if other.agents and os.path.isdir(other.root):
            views.publish(txn, Store(other))
    return id


def redacted(writes: list[tuple[str, Write]], exact: Container[str] = ()) -> list[tuple[str, Write]]:
    """As they will be stored. The files at the paths in `exact` are left as they are."""
    screened = iter(new_lines.screened([write for _, write in writes if write.path not in exact]))
    return [(id, write if write.path in exact else next(screened)) for id, write in writes]


def _tell_of_mask(profile: Profile) -> None:
    """Nobody reads the output of a save that comes through an agent, so the user is told inside the agent."""
    with suppress(OSError):
        notices.withdraw(profile, "masked")
        notices.post(
            profile, "masked", f"sla: a save had what looks like a secret, and has {MASK} in its place. See `sla log`."
        )


def _adds_a_mask(writes: list[tuple[str, Write]]) -> bool:
    before = sum((write.before or b"").count(MASK.encode()) for _, write in writes)
    after = sum((write.after or b"").count(MASK.encode()) for _, write in writes)
    return after > before


def _reaches_everywhere(profile: Profile, written: list[str]) -> bool:
    scope = scopes.Scope("everywhere", profile.folder)
    return any(path == scope.persona or paths.is_within(path, scope.facts) for path in written)
