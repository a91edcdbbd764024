"""Erases a fact or a proposal, and its text wherever sla has kept a copy for this project."""

from sla import proposals
from sla.core import events, faults, files, paths, transaction, turns
from sla.core.errors import ParseError
from sla.core.transaction import Write
from sla.history.index import History
from sla.learn import authority, ledger
from sla.learn.importing import origin
from sla.memory import cache, factfile, journal, restating, views
from sla.memory.facts import Fact
from sla.memory.journal import Entry
from sla.memory.store import Memory


def purge(memory: Memory, target: Fact | proposals.Proposal) -> None:
    """Call this with the lock held. It leaves no journal entry, since that would be one more copy."""
    scope = target.scope if isinstance(target, Fact) else memory.scopes[0]
    project = memory.place.project.id if memory.place.project else ""
    entries = list(journal.entries())
    versions = [(entry.project, id, text) for entry in entries for id, text in _versions(entry)]
    texts = {target.text, *(text for _, id, text in versions if id == target.id)}

    def is_a_copy(text: str) -> bool:
        return any(restating.is_same(text, each) for each in texts)

    # Other ids that these words had here: a save that was held, or one that was undone.
    living = {id for (id,) in memory.query("SELECT id FROM facts")} | {fact.id for fact in memory.facts(archived=True)}
    held = [
        each
        for each in proposals.at(memory.place, decided_too=True)
        if each.id == target.id or is_a_copy(each.text) or (not each.save and _repeats(each, target.id, texts))
    ]
    undone = {id for owner, id, text in versions if owner == project and is_a_copy(text)}
    doomed_ids = {target.id, *(each.id for each in held), *(undone - living)}
    concerned = [entry for entry in entries if _ids_in(entry) & doomed_ids]

    quotes = {entry.source.get("quote", "") for entry in concerned}
    folders = {project, *(entry.project for entry in concerned)} - {""}
    said = [path for folder in folders for path in turns.turn_files(folder) if _holds(_text_of(path), texts | quotes)]
    notes = [
        faults.path(),
        faults.path() + ".old",
        paths.profile("keeper", "report.md"),
        *files.below(paths.home("drafts")),
        *files.below(paths.home("reports")),
        *files.below(paths.home("views")),
    ]
    copies = [path for path in notes if target.id in (text := files.read_text(path)) or _is_draft_of(path, text, texts)]
    doomed = {target.path, *(path for each in held for path in (each.path, each.edits_path)), *said, *copies}
    doomed |= {each.path for each in memory.copies(target.id)}  # A shared fact is in two scopes.

    # First, since a turn that only the index still had would be queued again.
    with History() as history:
        for folder in folders:
            history.erase(folder, lambda text: _holds(text, texts | quotes))
    noted = [each for folder in folders for each in ledger.entries(folder) if _is_about(each, texts | quotes)]
    # An improvement repeats the evidence of its findings, and gains more while it is on trial.
    keys = {each.key for each in noted}
    improvements = [
        each
        for each in proposals.at(memory.place, decided_too=True)
        if each.kind == proposals.IMPROVEMENT and (each.key in keys or _holds(str(each.evidence), texts | quotes))
    ]
    doomed |= {each.path for each in noted} | {path for each in improvements for path in (each.path, each.edits_path)}
    doomed_ids |= {each.id for each in noted} | {each.id for each in improvements}
    # A run of `sla improve` that loses its snapshot records nothing, even if it is under way.
    for run in (paths.profile("improve", "runs", name) for name in files.names(paths.profile("improve", "runs"))):
        if any(_holds(text, texts | quotes) for path in files.below(run) for text in _texts_in(files.read_json(path))):
            doomed |= set(files.below(run))
    concerned = [entry for entry in entries if _ids_in(entry) & doomed_ids]

    # A digest of each wording keeps an import from bringing it back.
    machine = events.machine()
    marks = [
        events.stamped({"kind": "purged", "fact": target.id, "origin": origin(scope, text)}, machine) for text in texts
    ]
    transaction.commit(
        [*(transaction.put(path, None) for path in doomed), *(_without(entry, doomed_ids) for entry in concerned)],
        {events.log_of(machine): events.encode(marks)},
    )
    memory.cache.close()
    cache.delete()
    views.publish(memory, all_projects=True)


def _repeats(proposal: proposals.Proposal, id: str, wordings: set[str]) -> bool:
    """A proposal to change files holds a copy of each."""
    return f'"fact": "{id}"' in files.read_text(proposal.edits_path) or _holds(proposal.diff, wordings)


def _is_about(entry: ledger.Observation, wordings: set[str]) -> bool:
    """A finding may quote only a part of them."""
    parts = [each.quote for each in entry.evidence] if isinstance(entry, ledger.Finding) else []
    return _holds(str(entry), wordings) or any(authority.quotes(part, each) for part in parts for each in wordings)


def _texts_in(value: object) -> list[str]:
    if isinstance(value, dict | list):
        return [text for each in (value.values() if isinstance(value, dict) else value) for text in _texts_in(each)]
    return [value] if isinstance(value, str) else []


def _text_of(turn_file: str) -> str:
    return str((files.read_json(turn_file) or {}).get("text"))


def _holds(text: str, wordings: set[str]) -> bool:
    return any(
        authority.quotes(wording, text) or authority.quotes(wording, turns.dictated(text)) for wording in wordings
    )


def _is_draft_of(path: str, text: str, wordings: set[str]) -> bool:
    return not paths.is_within(path, paths.home("views")) and _holds(text, wordings)


def _ids_in(entry: Entry) -> set[str]:
    return {id for id, _ in entry.writes if id} | {event["fact"] for event in entry.events}


def _versions(entry: Entry) -> list[tuple[str, str]]:
    """The id and text of each fact as it was before and after this change."""
    found = []
    for id, write in entry.writes:
        for data in filter(
            None, write.both if id and not paths.is_within(write.path, paths.profile("proposals")) else ()
        ):
            try:
                found.append((id, factfile.parse(factfile.decode(data), write.path, id)["text"]))
            except ParseError:
                continue
    return found


def _without(entry: Entry, ids: set[str]) -> Write:
    entry.writes = [(id, write) for id, write in entry.writes if id not in ids]
    entry.events = [event for event in entry.events if event["fact"] not in ids]
    entry.summary, entry.source = "a change, part of which was purged", {}
    return entry.stored() if _ids_in(entry) else transaction.put(entry.path, None)
