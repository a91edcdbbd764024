"""Compares one scope with the remote and with what both last agreed on. It writes nothing."""

import os
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace

from sla.core import encoding, frontmatter
from sla.learn.importing import origin
from sla.runtime import paths
from sla.store import fact_file, skill_files
from sla.store.scopes import Scope
from sla.store.user_edits import RIVAL_KEY
from sla.sync import layout, merging, records, stores
from sla.sync.local_changes import LocalChanges
from sla.sync.records import Item, Record, digest_of
from sla.sync.state import Base

# More files than this that vanish with no command behind it are a loss, and no decision.
MOST_DELETED_BY_HAND = 5
SPREAD, REDO = "spread", "redo"


def base_for(clock: records.Clock, item: Item | None, commit: str = "", *, purged: bool = False) -> Base:
    path_digest, folder = (layout.path_digest(item.path), layout.folder_of(item.path)) if item else ("", "")
    return Base(clock, digest_of(item), path_digest, folder, commit, purged)


class SyncPlan:
    """`had` is what the scope holds and `wanted` what it should. `bases` are as they will be once it does.

    `erasing` has the keys of the facts that another machine purged, and `purged` of those that this one did.
    """

    def __init__(
        self,
        scope: Scope,
        remote: Mapping[str, Record],
        commit: str,
        bases: Mapping[str, Base],
        local: LocalChanges,
        text_of: Callable[[str, Base], Item | None],
    ) -> None:
        self.scope, self.remote, self._commit, self._local_changes, self._text_of = (
            scope,
            remote,
            commit,
            local,
            text_of,
        )
        contents = stores.read(scope, bases)
        self.had, self.unfit = contents.items, contents.unfit
        if os.name == "nt":
            self._take_programs_from_remote()
        self.wanted, self.bases = dict(self.had), dict(bases)
        self.erasing, self.purged, self.restored = set[str](), set[str](), set[str]()
        self.refused: list[str] = []
        unfit = set(map(layout.path_digest, self.unfit))
        self._left = {key for key, base in bases.items() if base.path_digest in unfit and key not in self.had}
        self._left |= {layout.PERSONA} if layout.PERSONA_FILE in self.unfit else set()

    def make(self, undone: str | None) -> None:
        self._note_purges()
        self._note_undone(undone)
        self._note_losses()
        for key in sorted(self.remote.keys() - self._left):
            self._settle(key, self.remote[key])
        self._drop_twins()
        self._part_namesakes()

    def outgoing(self, machine: str) -> dict[str, Record]:
        found = {}
        for key in {*self.wanted, *self.bases, *self.purged} - self._left:
            item, base, record = self.wanted.get(key), self.bases.get(key), self.remote.get(key)
            if base and base.undone is not None:
                continue
            clock = records.joined(base.clock if base else {}, record.clock if record else {})
            if not base or base.digest != digest_of(item) or (key in self.purged and not base.purged):
                clock[machine] = records.after(clock.get(machine, 0))
            if not record or record.clock != clock:
                found[key] = Record(clock, item, not item and (key in self.purged or bool(base and base.purged)))
        return found

    def late_copies(self) -> set[str]:
        """The ids of the rivals, twins and earlier wordings of what was purged here that are only now arriving.

        What another machine sends once the remote knows of the purge was kept or taught again on purpose.
        """
        news = {layout.id_in(key) for key in self.purged if key in self.remote and not self.remote[key].purged}
        wordings = {digest for id in news for digest in self._local_changes.purged.get(id, ())}
        found = set()
        for key in self.wanted.keys() - self.had.keys() if news else ():
            item, id = self.wanted[key], layout.id_in(key)
            if not key.startswith("fact:") or id in self._local_changes.purged or self._has_no_id(key, item):
                continue
            text = encoding.strict_text(item.files[""])
            fields = fact_file.parse(text, item.path, id)
            links = {str(frontmatter.parse(text)[0].get(RIVAL_KEY)), fields["replaced_by"]}
            if links & news or origin(self.scope, fields["text"]) in wordings:
                found.add(id)
        return found

    def _take_programs_from_remote(self) -> None:
        """Windows has no executable bit, and its lack must not pass for a change."""
        for key, item in self.had.items():
            record = self.remote.get(key)
            if record and record.item:
                self.had[key] = replace(item, programs=record.item.programs)

    def _note_purges(self) -> None:
        for key in {*self.bases, *self.remote} - self.had.keys() if self._local_changes.purged else ():
            if key.startswith("fact:") and layout.id_in(key) in self._local_changes.purged and "@" not in key:
                base, theirs = self.bases.get(key), self.remote[key].item if key in self.remote else None
                if not base.purged if base else not (theirs and self._has_no_id(key, theirs)):
                    self.purged.add(key)

    def _has_no_id(self, key: str, fact: Item) -> bool:
        """Then a stranger's file of the same name has the same id."""
        return layout.id_in(key) == layout.fallback_id(self.scope, fact.path)

    def _note_undone(self, choice: str | None) -> None:
        """What the user undid stays so, on this machine alone, until they say more or one side changes it again."""
        for key, base in list(self.bases.items()):
            mine, record = self.had.get(key), self.remote.get(key)
            locations = (
                {base.path_digest, layout.path_digest(mine.path)}
                if mine and self._local_changes.undone
                else {base.path_digest}
            )
            if locations & self._local_changes.undone and base.digest != digest_of(mine):
                base = base._replace(undone=digest_of(mine))
            if base.undone is None:
                continue
            has_news = bool(record and not records.has_seen(base.clock, record.clock))
            if choice == SPREAD or base.digest == digest_of(mine) or key in self.purged:
                self._local_changes.removed.add(base.path_digest)
                self.bases[key] = base._replace(undone=None)
            elif choice == REDO and base.undone == digest_of(mine):
                self.bases[key] = base_for({}, mine)
            elif base.undone == digest_of(mine) and not has_news:
                self.bases[key] = base
            else:
                self.bases[key] = base._replace(undone=None) if record and record.purged else Base({})
                self._local_changes.removed.add(base.path_digest)

    def _note_losses(self) -> None:
        """Forgetting that this machine had a thing makes the remote's copy come back."""
        alive = {key: base for key, base in self.bases.items() if base.digest and base.undone is None}
        gone = alive.keys() - self.had.keys() - self.purged - self._left
        unexplained = [key for key in gone if alive[key].path_digest not in self._local_changes.removed]
        remaining = Counter(base.folder for key, base in alive.items() if key in self.had)
        for key in unexplained:
            if len(unexplained) > MOST_DELETED_BY_HAND or not remaining[alive[key].folder]:
                del self.bases[key]
                self.restored.update([key] * bool(key in self.remote and self.remote[key].item))

    def _settle(self, key: str, record: Record) -> None:
        mine, base, theirs = self.had.get(key), self.bases.get(key), record.item
        if base and records.has_seen(base.clock, record.clock):
            if base.clock == record.clock and base.commit != self._commit:
                self.bases[key] = base._replace(commit=self._commit)
            return
        if theirs and not self._is_acceptable(key, theirs):
            self._left.add(key)
            return
        clock = records.joined(base.clock if base else {}, record.clock)
        # Otherwise the remote went back in time at some point, and this is a rival of what we agreed on.
        parent = base if base and records.has_seen(record.clock, base.clock) else None
        self.bases[key] = base_for(clock, theirs, self._commit, purged=record.purged)
        if key in self.purged or (base and base.purged and not (parent or mine)):
            self.purged.add(key)
        elif record.purged and not (base and base.purged) and (base or not (mine and self._has_no_id(key, mine))):
            # Even where its file is gone already, the journal has its text.
            self.erasing.add(key)
            self.wanted.pop(key, None)
        elif digest_of(theirs) == digest_of(mine) or (parent and parent.digest == digest_of(mine)) or not mine:
            self.wanted.pop(key, None)
            self.wanted |= {key: theirs} if theirs else {}
        elif theirs:
            old = self._text_of(key, parent) if parent and parent.commit else None
            self.wanted[key], *rivals = merging.merged(self.scope, key, old, theirs, mine)
            self.wanted |= {layout.key_of(self.scope, each) or key + "@rival": each for each in rivals}
        if base and not parent and key not in self.purged:
            self.bases[key] = self.bases[key]._replace(digest="rival")  # So that the outcome is sent as a new version.

    def _is_acceptable(self, key: str, item: Item) -> bool:
        if layout.key_of(self.scope, item) != key.partition("@")[0]:
            self.refused.append(
                "The remote holds a file that is not a valid fact, persona or skill. It was left there."
            )
            return False
        if key.startswith("skill:") and skill_files.credential_in(item.files):
            self.refused.append(f"The remote's skill {layout.id_in(key)} holds a credential, so it was left there.")
            return False
        folder = layout.on_disk(self.scope, layout.folder_of(item.path))
        for target in (
            layout.on_disk(self.scope, item.path + file) for file in item.files if item.path not in self.unfit
        ):
            parent = os.path.dirname(target)
            while len(parent) > len(folder) and not (os.path.islink(parent) or os.path.isfile(parent)):
                parent = os.path.dirname(parent)
            if (obstacle := parent if len(parent) > len(folder) else target * os.path.isdir(target)) != "":
                self.refused.append(f"{paths.tilde(obstacle)} is in the way of a synced file. Move it, and sync again.")
                return False
        return True

    def _drop_twins(self) -> None:
        """One file without an id that was put on two machines is one fact."""
        arrived = {item.path: (key, item) for key, item in self.wanted.items() if key not in self.had}
        for key, mine in self.had.items():
            if key.startswith("fact:") and key not in self.bases and mine.path in arrived:
                other_key, other = arrived[mine.path]
                if self._has_no_id(key, mine) and layout.with_keys(mine, id=layout.id_in(other_key)) == other:
                    del self.wanted[key]

    def _part_namesakes(self) -> None:
        """What the remote knows by a name keeps it. Some file systems ignore case, and how an accent is spelled."""

        def folded(path: str) -> str:
            return unicodedata.normalize("NFC", path).casefold()

        def is_new_here(key: str) -> bool:
            theirs = self.remote[key].item if key in self.remote else None
            return not theirs or theirs.path != self.wanted[key].path

        taken = set(map(folded, self.unfit))
        for key in sorted(self.wanted, key=lambda key: (is_new_here(key), key)):
            item = self.wanted.pop(key)
            if folded(item.path) in taken and key in self.bases and self.bases[key].undone is not None:
                self.bases[key] = Base({})
            while folded(item.path) in taken:
                key, item = merging.moved_aside(key, item)
            self.wanted[key] = item
            taken.add(folded(item.path))
