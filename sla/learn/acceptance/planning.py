"""Works out what accepting a proposal would write now, without writing it."""

import copy
import os
import re
from dataclasses import dataclass, field, replace

from sla import proposals
from sla.core import profiles
from sla.core.errors import SlaError
from sla.learn import planning
from sla.learn.acceptance import guards
from sla.learn.authority import Origin
from sla.learn.planning import SaveResult
from sla.proposals import Proposal, checks, filing, rebase, targets
from sla.proposals.edits import FileEdit, diff, fingerprint
from sla.runtime import files, paths
from sla.skills import catalog, spec
from sla.store import journal, scopes, skill_files, skill_lookup, skills, team_format, user_edits
from sla.store.changes import Change
from sla.store.saves import Save
from sla.store.store import Store

RUNS_CODE = "The skill {} can run code on this machine. Accepting approves exactly this version of it."
CROSSES = "{} is outside this project and this profile, so agents may read it in your other profiles too."


@dataclass
class AcceptancePlan:
    """`proposal` is a copy, with the target and the diff as they are now. `notes` are for the user."""

    proposal: Proposal
    change: Change
    edits: list[FileEdit] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    outcome: SaveResult | None = None


def plan(store: Store, proposal: Proposal, *, target: str = "", rebasing: bool = False) -> AcceptancePlan:
    made = AcceptancePlan(copy.deepcopy(proposal), Change("", {**proposal.source, "by": "user"}))
    if proposal.save:
        _plan_rule(made, store, target or proposal.target, rebasing)
    elif proposal.name:
        _plan_skill(made, store, target or proposal.target)
    elif target:
        raise SlaError(f"Proposal {proposal.id} changes certain files, so it has no other target. Leave out --target.")
    else:
        edits = [guards.refreshed(made.change, store, e) if proposal.kind == "guard" else e for e in proposal.edits()]
        _plan_edits(made, store, edits, rebasing)
        filing.describe(made.proposal, made.edits, store.location)
        made.change.events += user_edits.with_current_counts(store, proposal.events)
    if made.proposal.scope != "everywhere" and target and store.location.project:
        made.proposal.project, made.proposal.anywhere = store.location.project.id, False
    return made


def choices(store: Store, proposal: Proposal) -> list[str]:
    if proposal.save:
        return targets.choices(store.location)
    return [scope.name for scope in store.scopes if proposal.name]


def _plan_rule(made: AcceptancePlan, store: Store, target: str, rebasing: bool) -> None:
    proposal, stays = made.proposal, target == made.proposal.target
    base, proposal.save = proposal.base, Save.checked(proposal.save).to_json()
    filing.aim(proposal, store.location, target)
    if target in targets.IN_MEMORY:
        _plan_save(made, store)
        return
    edit = targets.edit_for(store.location, target, proposal.save)
    if stays and not rebasing and proposal.base != base and not _was_left_by_a_rule(proposal):
        raise checks.ChangedError(proposal, edit.path)
    _plan_edits(made, store, [edit], rebasing)
    proposal.base = fingerprint(made.edits[0].after)
    made.notes += ["The file says this already."] * (edit.before == edit.after)


def _was_left_by_a_rule(proposal: Proposal) -> bool:
    """The user has just accepted another rule into this file, which is no reason to refuse the next."""
    return any(each.status == "applied" and each.base == proposal.base for each in proposals.everything())


def _plan_save(made: AcceptancePlan, store: Store) -> None:
    source, save = made.change.source, Save.checked(made.proposal.save)
    made.change, made.outcome = planning.plan(store, save, Origin(accepted=True), made.proposal.id)
    who: dict[str, str] = {key: source[key] for key in ("agent", "conversation") if key in source}
    made.change.source, made.change.events = source, [{**event, **who} for event in made.change.events]
    for event in made.change.events:
        verb = {"replaced": "archives", "reinforced": "counts toward"}.get(event["kind"])
        made.notes += [f"It {verb} {fact.id}: {fact.rule}" for fact in store.matching(event["fact"]) if verb]
        ended = [each for fact in store.matching(event["fact"]) if verb == "archives" for each in fact.guards]
        made.notes += [f"That turns off its guard: {each}" for each in ended]
    _check_scope(made, store, made.outcome.scope)


def _check_scope(made: AcceptancePlan, store: Store, name: str) -> None:
    if root := store.scope(name).boundary:
        for _, write in made.change.writes:
            if paths.is_within(write.path, root) and not paths.is_within(write.path, paths.home()):
                checks.check_writable(write.path, root)


def _plan_skill(made: AcceptancePlan, store: Store, target: str) -> None:
    proposal = made.proposal
    if target not in scopes.NAMES:
        raise SlaError(f"A new skill goes into a scope, not into {target!r}. Use one of: {', '.join(scopes.NAMES)}.")
    spec.check_name(proposal.name)
    if (name := catalog.free_name(store.location, proposal.name)) != proposal.name:
        made.notes.append(f"The name {proposal.name} is taken, so this skill is called {name}.")
        text = proposal.files.get(skills.MAIN, "")
        proposal.files[skills.MAIN] = re.sub(r"(?m)^name:.*$", f"name: {name}", text, count=1)
        proposal.name, proposal.title = name, proposal.title.replace(proposal.name, name)
    if root := store.scope(target).boundary:
        proposal.files = team_format.skill_files(proposal.files, [each.quote for each in proposal.evidence], root)
    proposal.target = proposal.scope = target
    proposal.diff = "\n".join(diff(f"{name}/{file}", None, text.encode()) for file, text in proposal.files.items())
    catalog.add(made.change, store.scope(target), name, proposal.files)
    _check_scope(made, store, target)
    if spec.runs_code(proposal.files):
        catalog.approve(made.change, proposal.files)
        made.notes.append(RUNS_CODE.format(name))


def _plan_edits(made: AcceptancePlan, store: Store, edits: list[FileEdit], rebasing: bool) -> None:
    for edit in edits:
        checks.check_writable(edit.path, edit.root)
        if not rebasing and _before_its_siblings(made.proposal, edit) != edit.before:
            raise checks.ChangedError(made.proposal, edit.path)
    made.edits = filing.redacted([rebase.rebased(edit) for edit in edits])
    for edit in made.edits:
        # An undo makes a removed file again, with the mode that is given here.
        mode = edit.mode if edit.before is None else os.stat(edit.path).st_mode & 0o777
        made.change.writes.append((edit.fact, replace(edit.write, mode=mode)))
        made.notes += targets.cut_off_notes(store.location, edit.path, len(edit.after or b""))
    own = [os.path.realpath(paths.home()), *[store.location.root] * store.location.can_be_project]
    for edit in made.edits if profiles.are_several() else ():
        if not any(paths.is_within(os.path.realpath(edit.path), folder) for folder in own):
            made.notes.append(CROSSES.format(paths.tilde(edit.path)))
    for skill in skill_lookup.at(store.scopes):
        _carry_approval(made, skill)


def _before_its_siblings(proposal: Proposal, edit: FileEdit) -> bytes | None:
    """The file's bytes, as they were before other improvements were accepted. Those are meant to be independent."""
    data = files.read(edit.path)
    if proposal.kind == proposals.IMPROVEMENT and data != edit.before:
        siblings = {each.path for each in proposals.everything() if each.kind == proposal.kind}
        for entry in journal.entries():
            writes = {write.path: write for _, write in entry.writes}
            if data != edit.before and siblings & writes.keys() and edit.path in writes:
                data = writes[edit.path].before if writes[edit.path].after == data else data
    return data


def _carry_approval(made: AcceptancePlan, skill: skills.Skill) -> None:
    """The user has approved the skill as it is and now sees the difference, so they have seen all of the result."""
    inside = [edit for edit in made.edits if paths.is_within(edit.path, skill.folder)]
    if not inside or skill_files.needs_approval(skill, before := skill_files.contents(skill)):
        return
    edited = {os.path.relpath(edit.path, skill.folder).replace(os.sep, "/"): edit.after for edit in inside}
    after = {path: data for path, data in {**before, **edited}.items() if data is not None}
    if skill_files.needs_approval(skill, after):
        catalog.approve(made.change, after)
        made.notes.append(RUNS_CODE.format(skill.name))
