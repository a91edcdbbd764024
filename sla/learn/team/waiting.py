"""Finds the team's guards and skills that wait for the user's approval, and tells the user about them."""

import os
from dataclasses import dataclass

from sla.core import notices
from sla.core.projects import Location
from sla.runtime import files
from sla.runtime.paths import Profile
from sla.store import guard_state, scopes, skill_files, skill_lookup, skills
from sla.store.store import Store


@dataclass(frozen=True)
class Unapproved:
    """A guard or skill of the team that stays off until the user approves it."""

    kind: str
    name: str  # The name of the skill, or the id of the guard's fact.
    approval: str  # The path of the file that would approve this version.


def unapproved(store: Store) -> list[Unapproved]:
    if not store.team:
        return []
    found = []
    for guard in guard_state.loaded(store):
        if guard.scope is store.team and guard.is_readable and guard_state.waits(guard, store.location):
            found.append(Unapproved("guard", guard.fact, guard.approval(store.location)))
    for skill in skill_lookup.at(store.profile, [store.team]):
        contents = skill_files.contents(skill)
        if skill_files.obstacle(store.profile, skill, contents) == skill_files.NEEDS_APPROVAL:
            found.append(Unapproved("skill", skill.name, skill_files.approval_of(store.profile, contents)))
    return found


def note_told(profile: Profile, waiting: list[Unapproved]) -> bool:
    """Records that the user has been told of these, and returns whether any of them was new."""
    marks = [profile.path("notices", "team", os.path.basename(each.approval)) for each in waiting]
    new = [mark for mark in marks if not os.path.exists(mark)]
    for mark in new:
        files.make_folders(os.path.dirname(mark))
        files.replace(mark, b"")
    return bool(new)


def announce(store: Store) -> None:
    """Posts one line to the user's agent when a pull has brought something new to approve."""
    waiting = unapproved(store)
    project = store.location.register()
    topic = f"team-{project.id}"
    is_news = note_told(store.profile, waiting)
    if is_news or not waiting:
        notices.withdraw(store.profile, topic)
    if is_news:
        kinds = " and ".join(sorted({f"{each.kind}s" for each in waiting}))
        notices.post(
            store.profile,
            topic,
            f"sla: the team's {kinds} in {project.name} wait for your approval. `sla status` names them.",
        )


def is_left_out(location: Location) -> bool:
    """Whether the checkout has a team scope that does not load, because only `--global` covers it."""
    if not (location.agents and location.can_be_project) or (location.project and location.project.agents):
        return False
    team = scopes.team_in(location.root)
    return any(map(os.path.exists, (team.facts, team.persona, skills.folder_of(team))))
