"""Turns a proposal's file edits into the writes, approvals and notes of an acceptance plan."""

import os
from collections.abc import Sequence
from dataclasses import replace

from sla.core import profiles
from sla.core.projects import Location
from sla.proposals import rebase, targets
from sla.proposals.edits import FileEdit
from sla.proposals.proposal import AcceptancePlan
from sla.runtime import paths
from sla.runtime.paths import Profile
from sla.skills import catalog
from sla.store import changes, skill_files, skill_lookup
from sla.store.skill_files import Files
from sla.store.skills import Skill
from sla.store.store import Store


def redacted(edits: Sequence[FileEdit]) -> list[FileEdit]:
    """The edits with their secrets masked, as they will be written."""
    writes = changes.redacted([("", edit.write) for edit in edits])
    return [replace(edit, after=write.after) for edit, (_, write) in zip(edits, writes, strict=True)]


def add_to_plan(plan: AcceptancePlan, store: Store, edits: Sequence[FileEdit]) -> None:
    """Adds the edits, merged into the current content of their files."""
    plan.edits = redacted([rebase.rebased(edit) for edit in edits])
    for edit in plan.edits:
        write = edit.write
        if edit.before is not None:
            # An undo recreates a removed file with the mode that is recorded here.
            write = replace(write, mode=os.stat(edit.path).st_mode & 0o777)
        plan.change.writes.append((edit.fact, write))
        plan.notes += targets.cut_off_notes(store.location, edit.path, len(edit.after or b""))
    for edit in plan.edits:
        if _reaches_other_profiles(edit.path, store.location):
            plan.notes.append(
                f"{paths.tilde(edit.path)} is outside this project and this profile, "
                "so agents may read it in your other profiles too."
            )
    for skill in skill_lookup.at(store.profile, store.scopes):
        _renew_approval(store.profile, plan, skill)


def approve_skill(profile: Profile, plan: AcceptancePlan, name: str, files: Files) -> None:
    """Makes accepting the proposal approve this version of a skill that can run code, and tells the user so."""
    catalog.approve(profile, plan.change, files)
    plan.notes.append(f"The skill {name} can run code on this machine. Accepting approves exactly this version of it.")


def _reaches_other_profiles(path: str, location: Location) -> bool:
    if not profiles.are_several():
        return False
    real = os.path.realpath(path)
    if paths.is_within(real, os.path.realpath(paths.home())):
        return False
    return not (location.can_be_project and paths.is_within(real, location.root))


def _renew_approval(profile: Profile, plan: AcceptancePlan, skill: Skill) -> None:
    """An edited skill stays approved, because the user has seen both the approved version and the diff."""
    edits = [edit for edit in plan.edits if paths.is_within(edit.path, skill.folder)]
    if not edits:
        return
    contents = dict(skill_files.contents(skill))
    if skill_files.needs_approval(profile, skill, contents):
        return
    for edit in edits:
        name = os.path.relpath(edit.path, skill.folder).replace(os.sep, "/")
        if edit.after is None:
            contents.pop(name, None)
        else:
            contents[name] = edit.after
    if skill_files.needs_approval(profile, skill, contents):
        approve_skill(profile, plan, skill.name, contents)
