"""Adds a proposal to a `Change`.

`key` names the idea. While a proposal with that key is open, it gains the new evidence and is returned. After a
rejection the idea needs an occasion that the rejected proposal lacked, and without one the result is None.
"""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from sla import proposals
from sla.core import notices, transaction
from sla.core.projects import Location
from sla.core.screen import clean
from sla.proposals import Evidence, Proposal, targets
from sla.proposals.edits import FileEdit, diff, fingerprint, label, packed
from sla.runtime import ids, paths
from sla.store import changes, scopes
from sla.store.changes import Change
from sla.store.facts import one_line, shorten

MAX_QUOTE_CHARACTERS = 1_000

__all__ = ["Evidence", "FileEdit", "edits", "instead_of", "rule", "skill"]


def skill(
    change: Change,
    location: Location,
    *,
    name: str,
    files: dict[str, str],
    scope: str,
    key: str,
    evidence: Sequence[Evidence],
    benefit: str,
    verify: str,
    reason: str = "",
) -> Proposal | None:
    proposal = Proposal(ids.new_id(), "skill", title=f"New skill: {name}", target=scope, scope=scope, name=name)
    proposal.files = {file: clean(text).removesuffix("\n") + "\n" for file, text in files.items()}
    proposal.anywhere = scope == "everywhere"
    return _file(change, location, proposal, key, evidence, benefit, verify, reason)


def edits(
    change: Change,
    location: Location,
    *,
    kind: str,
    title: str,
    edits: Sequence[FileEdit],
    key: str,
    evidence: Sequence[Evidence],
    benefit: str,
    verify: str,
    reason: str = "",
    events: Iterable[dict[str, Any]] = (),
    anywhere: bool = False,
) -> Proposal | None:
    """With no edits it is advice, which the user carries out."""
    proposal = Proposal(ids.new_id(), kind, title=title, events=list(events), anywhere=anywhere)
    edits = redacted(edits)
    describe(proposal, edits, location)
    filed = _file(change, location, proposal, key, evidence, benefit, verify, reason)
    if filed is proposal:
        store_edits(change, proposal, edits)
    return filed


def instead_of(change: Change, location: Location, unapplied: Change, **details: Any) -> Proposal | None:
    """Proposes all that another change would do. `details` are those of `edits`, without `edits` and `events`."""
    found = [
        FileEdit(write.path, _root_of(write.path, location), write.before, write.after, fact, write.mode)
        for fact, write in [*unapplied.writes, *(("", each) for each in unapplied.bookkeeping)]
        if write.before != write.after
    ]
    return edits(change, location, edits=found, events=unapplied.events, **{"title": unapplied.summary, **details})


def _root_of(path: str, location: Location) -> str:
    if paths.is_within(path, paths.home()):
        # The user may keep a part of their own store elsewhere, behind a link.
        real = os.path.realpath(path)
        return paths.home() if paths.is_within(real, os.path.realpath(paths.home())) else os.path.dirname(real)
    return location.root if paths.is_within(path, location.root) else os.path.dirname(path)


def rule(
    change: Change,
    location: Location,
    *,
    save: dict[str, Any],
    target: str,
    key: str,
    evidence: Sequence[Evidence],
    benefit: str,
    verify: str,
    kind: str = "",
    replaces: str = "",
    reason: str = "",
    ask_target: bool = False,
    id: str = "",
) -> Proposal | None:
    """`target` is a scope, `persona`, `skill:NAME`, or the path of an instruction file, which must exist.

    `replaces` names a fact to archive if the rule goes into memory.
    """
    kind = kind or ("persona" if target == targets.PERSONA else "fact" if target in targets.IN_MEMORY else "rule")
    save = {name: value for name, value in save.items() if value and name != "quote"}
    proposal = Proposal(id or ids.new_id(), kind, save=save | ({"replaces": replaces} if replaces else {}))
    proposal.ask_target, proposal.source = ask_target, {name: said for name, said in change.source.items() if said}
    aim(proposal, location, label(target, location.root) if os.path.isabs(target) else target)
    # A fact that it replaces may be one that only its own project can see.
    proposal.anywhere = proposal.scope == "everywhere" and not ("replaces" in proposal.save or ask_target)
    return _file(change, location, proposal, key, evidence, benefit, verify, reason)


def aim(proposal: Proposal, location: Location, target: str) -> None:
    """Points a rule at this target, as the target is now."""
    save = {name: value for name, value in proposal.save.items() if name not in ("scope", "style")}
    if target != proposal.target and proposal.target:
        save.pop("reinforces", None)
    if target == targets.PERSONA:
        scope = proposal.save.get("scope") if proposal.save.get("style") else None
        save = {name: value for name, value in save.items() if name != "replaces"}
        save |= {"scope": scope or "everywhere", "style": True}
    elif target in targets.IN_MEMORY:
        save["scope"] = target
    proposal.diff = targets.diff_for(location, target, save)
    proposal.base = "" if target in targets.IN_MEMORY else fingerprint(targets.edit_for(location, target, save).before)
    proposal.save, proposal.target, proposal.scope = save, target, save.get("scope", "")
    proposal.title = shorten(proposal.text, 200)


def redacted(edits: Sequence[FileEdit]) -> list[FileEdit]:
    """As the write path will store them."""
    writes = changes.redacted([("", edit.write) for edit in edits])
    return [replace(edit, after=write.after) for edit, (_, write) in zip(edits, writes, strict=True)]


def describe(proposal: Proposal, edits: Sequence[FileEdit], location: Location) -> None:
    names = [label(edit.path, location.root) for edit in edits]
    main = [name for name, edit in zip(names, edits, strict=True) if not _is_by_the_way(edit.path, location)] or names
    proposal.target = ", ".join(main[:3]) + (f" and {len(main) - 3} more" if len(main) > 3 else "")
    proposal.diff = "\n".join(diff(name, edit.before, edit.after) for name, edit in zip(names, edits, strict=True))


def _is_by_the_way(path: str, location: Location) -> bool:
    """What goes with a shared fact. The diff shows it, and in a heading it would bury the fact."""
    ignores = os.path.join(location.root, scopes.TEAM_FOLDER, ".gitignore")
    return path == ignores or paths.is_within(path, paths.profile("approved"))


def store(change: Change, proposal: Proposal) -> None:
    if proposal.files:
        change.exact.add(proposal.path)
    _put(change, proposal, transaction.put(proposal.path, proposal.render()))


def store_edits(change: Change, proposal: Proposal, edits: Sequence[FileEdit]) -> None:
    _put(change, proposal, transaction.put(proposal.edits_path, packed(list(edits))))


def _put(change: Change, proposal: Proposal, write: transaction.Write) -> None:
    change.writes[:] = [each for each in change.writes if each[1].path != write.path] + [(proposal.id, write)]


def announce(change: Change, proposal: Proposal, *, not_before: str = "") -> None:
    path = notices.waiting(proposal.id, "" if proposal.anywhere else proposal.project)
    others = [write for write in change.bookkeeping if write.path != path]
    change.bookkeeping[:] = [*others, transaction.put(path, f"{proposal.status} {not_before or proposal.until}")]


def _known(change: Change, key: str) -> list[Proposal]:
    """The change may have filed this idea already."""
    known = {each.id: each for each in proposals.with_key(key)}
    for id, write in change.writes:
        pending = proposals.parse(write.after) if write.after and write.path == proposals.path_of(id) else None
        if pending and pending.key == proposals.stored_key(key):
            known[id] = pending
    return list(known.values())


def _tidy(evidence: Evidence) -> Evidence:
    quote, note = (shorten(clean(text), MAX_QUOTE_CHARACTERS) for text in (evidence.quote, evidence.note))
    id, agent = proposals.stored_key(evidence.id), one_line(clean(evidence.agent))
    return Evidence(id, quote, agent, evidence.time or ids.timestamp(), note)


def _file(
    change: Change,
    location: Location,
    proposal: Proposal,
    key: str,
    given: Sequence[Evidence],
    benefit: str,
    verify: str,
    reason: str,
) -> Proposal | None:
    evidence, known = list(map(_tidy, given)), _known(change, key)
    if waiting := next((each for each in known if each.status in proposals.OPEN), None):
        add_evidence(change, waiting, given)
        return waiting
    if rejected := [each for each in known if each.status == "rejected"]:
        if not (fresh := _unseen(evidence, rejected)):
            return None
        proposal.news = _news(rejected[-1], fresh)
    proposal.key, proposal.evidence, proposal.created = proposals.stored_key(key), evidence, ids.timestamp()
    proposal.project = location.project.id if location.project else ""
    proposal.title, proposal.benefit, proposal.verify, proposal.reason = (
        one_line(clean(text)) for text in (proposal.title, benefit, verify, reason)
    )
    change.summary = change.summary or f"propose {proposal.id}: {shorten(proposal.title, 100)}"
    store(change, proposal)
    announce(change, proposal)
    return proposal


def add_evidence(change: Change, waiting: Proposal, given: Sequence[Evidence]) -> None:
    if fresh := _unseen(list(map(_tidy, given)), [waiting]):
        waiting.evidence += fresh
        change.summary = change.summary or f"add evidence to {waiting.id}: {shorten(waiting.title, 100)}"
        store(change, waiting)


def _unseen(evidence: list[Evidence], known: list[Proposal]) -> list[Evidence]:
    seen = {each.id for proposal in known for each in proposal.evidence}
    return [each for each in evidence if each.id not in seen]


def _news(rejected: Proposal, fresh: list[Evidence]) -> str:
    decision = rejected.decisions[-1] if rejected.decisions else proposals.Decision("rejected", rejected.created)
    why = f" ({decision.reason})" if decision.reason else ""
    said = [f'"{shorten(each.quote, 200)}"' if each.quote else each.note or each.id for each in fresh]
    return f"You rejected this as {rejected.id} on {decision.time[:10]}{why}. New since then: {'; '.join(said)}"
