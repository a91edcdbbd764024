"""Erases the lineage of a fact or a proposal from everything that sla keeps."""

import json
import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

from sla.agents.history.index import Erasure, History
from sla.core import encoding, events, feeds, frontmatter, purges, spool, transaction, turns
from sla.core.errors import ParseError
from sla.core.projects import Location
from sla.core.transaction import Transaction, Write
from sla.core.workspace import Workspace
from sla.learn import authority, drain, lineage, phrases
from sla.learn.importing import origin
from sla.learn.lineage import Lineage
from sla.learn.phrases import MASK, Phrases
from sla.proposals import file_format, ledger, storage
from sla.proposals.proposal import IMPROVEMENT, Proposal
from sla.runtime import files, ids, paths
from sla.runtime import words as search_words
from sla.runtime.paths import Profile
from sla.store import cache, changes, fact_file, journal, scopes, views
from sla.store.journal import Entry
from sla.store.store import Store


@dataclass
class Purged:
    lineage: Lineage
    phrases: Phrases
    history: Erasure = field(default_factory=Erasure)
    link_targets: list[str] = field(default_factory=list)


def purge(
    txn: Transaction, here: Location, targets: Collection[str], spared: Collection[str] = (), *, answering: str = ""
) -> Purged:
    """It leaves no journal entry, since that would be one more copy.

    `answering` is the conversation of an agent that runs the purge, and will go on to say what it has purged.
    """
    found = lineage.find(here, targets, spared)
    if not (found.versions or found.saves):
        return Purged(found, Phrases([]))
    purges.announce()
    if _drain(txn, here.workspace, found):
        found = lineage.find(here, targets, spared)
    purged = Purged(found, found.phrases(here.profile))
    purged.link_targets = [os.path.realpath(fact.path) for fact in found.facts if os.path.islink(fact.path)]
    # The fact's own files go last, so that a purge that was killed can be run again. The history goes first, since a
    # turn that only the index still had would be queued again.
    purged.history = _erase_history(here.workspace, found, purged.phrases, answering)
    _erase_turns(here.profile, found, purged.phrases)
    cache.delete(here.profile)
    writes = _Eraser(here.profile, found, purged.phrases).writes()
    machine = txn.machine_name()
    txn.commit(writes, {events.log_of(here.profile, machine): events.encode(_marks(found, machine))})
    cache.delete(here.profile)
    for location in [*lineage.checkouts(here.workspace), here]:
        store = Store(location)
        if os.path.isdir(location.root):
            views.publish(txn, store)
        store.close()
    purges.announce()
    return purged


def note_purged(txn: Transaction, profile: Profile, fact_ids: Collection[str]) -> None:
    """For facts that never arrived here."""
    machine = txn.machine_name()
    marks = [events.stamped({"kind": "purged", "fact": id}, machine) for id in fact_ids]
    txn.commit([], {events.log_of(profile, machine): events.encode(marks)})


def _marks(found: Lineage, machine: str) -> list["events.Event"]:
    """Sync passes them on, and the digest of each wording keeps an import from bringing it back."""
    marks = {(fact.id, origin(fact.scope, fact.text)) for fact in found.versions}
    for proposal in found.saves:
        marks.add((proposal.id, origin(scopes.Scope("repo", "", proposal.project), proposal.text)))
    return [events.stamped({"kind": "purged", "fact": id, "origin": digest}, machine) for id, digest in sorted(marks)]


def _drain(txn: Transaction, workspace: Workspace, found: Lineage) -> bool:
    """Takes in what agents have written since, or it would arrive after the purge. Returns whether there was any."""
    behind = [location for location in found.locations if os.path.isdir(location.root) and feeds.grown(location)]
    for location in behind:
        drain.drain(txn, workspace, location.root)
    return bool(behind)


def _taught_it(found: Lineage, conversation: str, text: str) -> bool:
    """Whether this is the user's own way of saying the fact, in a conversation that taught it."""
    if conversation not in found.conversations:
        return False
    if any(authority.quotes(quote, text) for quote in found.quotes):
        return True
    said = set(search_words.terms(text))
    for wording in found.texts:
        terms = set(search_words.terms(wording))
        shared = said & terms
        if len(shared) >= 2 and 2 * len(shared) > len(terms):
            return True
    return False


def _erase_history(workspace: Workspace, found: Lineage, wanted: Phrases, answering: str) -> Erasure:
    def holds(conversation: str, role: str, text: str) -> bool:
        if wanted.are_in(text):
            return True
        return role == "user" and any(_taught_it(found, conversation, each) for each in phrases.sentences(text))

    with History(workspace) as history:
        return history.erase(found.reaches, holds, answering=answering)


def _erase_turns(profile: Profile, found: Lineage, wanted: Phrases) -> None:
    """Hooks move turns from one state to the next with no lock, so this goes on until a pass has missed none."""
    seen: set[str] = set()
    while unseen := set(turns.turn_files(profile)) - seen:
        for path in unseen:
            if found.reaches(os.path.basename(path).partition(".")[0]):
                _erase_turn(profile, path, found, wanted)
        seen |= unseen


def _erase_turn(profile: Profile, path: str, found: Lineage, wanted: Phrases) -> None:
    """The rest of the turn stays, as a new one, since it may hold another lesson."""
    turn = turns.read(profile, path)
    if not turn:
        if wanted.are_in(files.read_text(path)):
            files.remove(path)
        return
    said = phrases.sentences(wanted.masked(turn["text"]))
    others = [each for each in said if not _taught_it(found, turn["conversation"], each)]
    if others == phrases.sentences(turn["text"]):
        return
    rest = [each for each in others if MASK not in each and not wanted.terms & phrases.rare_terms(each)]
    if phrases.words_of(" ".join(rest)) and not turns.dictated(turn["text"]):
        state = os.path.basename(os.path.dirname(path))
        turns.write(profile, {**wanted.masked_json(turn), "id": ids.new_id(), "text": "\n".join(rest)}, state)
    files.remove(path)


def _text_of(data: bytes | None) -> str:
    return encoding.lenient_text(data or b"")


class _Eraser:
    """Works out the writes. What is wholly the lineage's is deleted, and anything else loses only those words."""

    def __init__(self, profile: Profile, found: Lineage, wanted: Phrases) -> None:
        self._profile = profile
        self._found, self._wanted = found, wanted
        self._gone = set(found.ids)
        self._finding_keys: set[str] = set()
        # By id, the other facts whose files this purge does not change.
        self._untouched = {fact.id: fact for fact in found.others}

    def writes(self) -> list[Write]:
        # The journal comes last, since it depends on what the other steps have removed or changed.
        steps = [
            self._facts,
            self._ledger,
            self._proposals,
            self._inbox,
            self._runs,
            self._working_files,
            self._journal,
        ]
        return list({write.path: write for step in steps for write in step()}.values())

    def _holds(self, data: bytes | None) -> bool:
        return self._wanted.are_in(_text_of(data))

    def _names(self, text: str) -> bool:
        # An id that was written by hand can be an ordinary word.
        return bool({id for id in self._found.ids if len(id) >= 8}.intersection(phrases.words_of(text)))

    def _masked(self, data: bytes | None) -> bytes | None:
        if not self._holds(data):
            return data
        return self._wanted.masked(_text_of(data)).encode()

    def _facts(self) -> Iterator[Write]:
        for fact in self._found.facts:
            yield transaction.put(fact.path, None)
        namesakes = self._found.namesakes()
        for fact in self._found.others:
            if fact.scope.boundary or not (fact in namesakes or self._wanted.are_in(fact.reason)):
                continue
            self._untouched.pop(fact.id, None)
            path, source = fact.path, changes.source_of(fact)
            if fact.reason:
                source = frontmatter.set_key(source, "reason", self._wanted.masked(fact.reason))
            if fact in namesakes:
                yield transaction.put(path, None)
                name = f"{fact_file.slug(fact.title or fact.text)}-{fact.id}"
                path = os.path.join(os.path.dirname(path), f"{fact.type}_{name}.md")
                source = frontmatter.set_key(frontmatter.set_key(source, "name", name), "id", fact.id)
            yield transaction.put(path, source)

    def _ledger(self) -> Iterator[Write]:
        for entry in ledger.entries(self._profile):
            if entry.projects and not any(map(self._found.reaches, entry.projects)):
                continue
            rest = [each for each in entry.evidence if not self._is_telling_of_it(each)]
            holds = self._holds(files.read(entry.path(self._profile)))
            if entry.fact not in self._found.ids and rest == entry.evidence and not holds:
                continue
            # A finding is a model's summary of its evidence, so no part of it can be told to be clean.
            if entry.fact in self._found.ids or not rest or isinstance(entry, ledger.Finding):
                self._gone.add(entry.id)
                self._finding_keys.add(entry.key)
                yield transaction.put(entry.path(self._profile), None)
            else:
                entry.evidence = rest
                stored = self._wanted.masked_json(json.loads(entry.stored(self._profile).after or b""))
                yield transaction.put_json(entry.path(self._profile), stored)

    def _is_telling_of_it(self, occurrence: ledger.Occurrence) -> bool:
        wordings = self._found.texts | self._found.quotes
        return self._wanted.are_in(occurrence.quote) or any(
            authority.quotes(occurrence.quote, each) for each in wordings
        )

    def _proposals(self) -> Iterator[Write]:
        for proposal in storage.everything(self._profile):
            if self._is_about_it(proposal):
                self._gone.add(proposal.id)
                yield transaction.put(proposal.path(self._profile), None)
                yield transaction.put(proposal.edits_path(self._profile), None)
            elif self._found.reaches(proposal.project) or proposal.anywhere:
                cleaned = self._cleaned(proposal)
                if cleaned != proposal:
                    yield transaction.put(proposal.path(self._profile), file_format.render(cleaned))
        for path in storage.unreadable(self._profile):
            if os.path.isfile(path):
                yield transaction.put(path, self._masked(files.read(path)))

    def _is_about_it(self, proposal: Proposal) -> bool:
        if proposal.id in self._found.ids:
            return True
        edits = files.read(proposal.edits_path(self._profile))
        if any(f'"fact": "{id}"' in _text_of(edits) for id in self._found.ids):
            return True
        if not (self._found.reaches(proposal.project) or proposal.anywhere):
            return False
        if proposal.kind == IMPROVEMENT:
            return (
                proposal.key in self._finding_keys
                or self._holds(edits)
                or self._holds(files.read(proposal.path(self._profile)))
            )
        # Edits are exact bytes, which cannot be masked and still apply.
        return self._holds(edits)

    def _cleaned(self, proposal: Proposal) -> Proposal:
        stored = self._wanted.masked_json(proposal.to_fields())
        # The status stays even if it is a purged wording, or the file would be unreadable.
        stored["status"] = proposal.status
        if stored["save"].get("replaces") in self._found.ids:
            del stored["save"]["replaces"]
        return file_format.from_fields(stored)

    def _inbox(self) -> Iterator[Write]:
        for path in files.below(self._profile.path("inbox")):
            data = files.read(path)
            if self._holds(data) and self._found.reaches(_project_of_note(data)):
                yield transaction.put(path, self._masked(data))

    def _runs(self) -> Iterator[Write]:
        """A run of `sla improve` that loses its snapshot records nothing, even if it is under way."""
        folder = self._profile.path("improve", "runs")
        for name in files.names(folder):
            inside = files.below(os.path.join(folder, name))
            if any(self._holds(files.read(path)) or self._names(files.read_text(path)) for path in inside):
                yield from (transaction.put(path, None) for path in inside)

    def _working_files(self) -> Iterator[Write]:
        for path in spool.waiting():
            is_ours = files.read_object(path).get("profile", paths.DEFAULT_PROFILE) == self._profile.name
            if is_ours and self._holds(files.read(path)):
                yield transaction.put(path, None)
        for path in files.below(paths.home("views")):
            if self._names(files.read_text(path)):
                yield transaction.put(path, None)
        half_written = [path for path in files.below(self._profile.folder) if path.endswith(files.TEMPORARY)]
        for path in [
            *files.below(self._profile.working_path("reports")),
            self._profile.path("keeper", "report.md"),
            *half_written,
        ]:
            if self._names(files.read_text(path)) or self._holds(files.read(path)):
                yield transaction.put(path, None)
        names = {os.path.basename(fact.file) for fact in self._found.versions}
        for path in files.below(self._profile.working_path("drafts")):
            is_its_draft = os.path.basename(path).partition("-")[2] in names or self._names(files.read_text(path))
            yield transaction.put(path, None if is_its_draft else self._masked(files.read(path)))
        for path in self._logs_and_state():
            data = files.read(path)
            if not self._holds(data):
                continue
            stored = files.read_json(path)
            if stored is None:
                yield transaction.put(path, self._masked(data))
            else:
                yield transaction.put_json(path, self._wanted.masked_json(stored))

    def _logs_and_state(self) -> list[str]:
        folders = [
            self._profile.working_path("logs"),
            self._profile.path("notices"),
            self._profile.path("conversations"),
        ]
        found = [path for folder in folders for path in files.below(folder)]
        found += [path for path in files.below(paths.home("schedule")) if path.endswith((".json", ".log"))]
        return [*found, self._profile.path("review.json")]

    def _journal(self) -> Iterator[Write]:
        # A fact that stays and has these words too keeps its own history.
        holders = {id for id, fact in self._untouched.items() if self._holds(files.read(fact.path))}
        unread = set(files.below(self._profile.path("journal")))
        for entry in journal.entries(self._profile):
            unread.discard(entry.path(self._profile))
            cleaned = self._without_lineage(entry, holders)
            if cleaned == entry:
                continue
            if cleaned.writes or cleaned.events:
                yield cleaned.stored(self._profile)
            else:
                yield transaction.put(entry.path(self._profile), None)
        for path in unread:
            if self._holds(files.read(path)):
                yield transaction.put(path, None)

    def _must_not_come_back(self, id: str, write: Write) -> bool:
        """Whether this is a version of a fact, proposal or workflow that an undo must not restore."""
        if not id or paths.is_within(write.path, self._profile.path("inbox")):
            return False
        if id in self._untouched:
            return any(self._wanted.are_unmistakably_in(_text_of(data)) for data in write.both)
        return any(map(self._holds, write.both))

    def _without_lineage(self, entry: Entry, holders: set[str]) -> Entry:
        subjects = {id for id, _ in entry.writes} | {event["fact"] for event in entry.events}
        if not (subjects & self._gone or self._found.reaches(entry.project) or entry.everywhere):
            return entry
        dropped = subjects & self._gone
        dropped |= {id for id, write in entry.writes if id not in holders and self._must_not_come_back(id, write)}
        cleaned = replace(entry, writes=[], events=[event for event in entry.events if event["fact"] not in dropped])
        for id, write in entry.writes:
            if id in dropped:
                continue
            if id not in self._untouched:
                write = replace(write, before=self._masked(write.before), after=self._masked(write.after))
            cleaned.writes.append((id, write))
        if dropped:
            cleaned.summary = "a change, part of which was purged"
            if lineage.is_source(entry, self._gone):
                cleaned.source = {key: value for key, value in entry.source.items() if key != "quote"}
        if not subjects <= holders:
            cleaned.summary = self._wanted.masked(cleaned.summary)
            cleaned.source = self._wanted.masked_json(cleaned.source)
        return cleaned


def _project_of_note(data: bytes | None) -> str:
    """Empty if its head cannot be read."""
    try:
        return str(frontmatter.parse(_text_of(data))[0].get("project", ""))
    except ParseError:
        return ""
