"""What came with the repository, and does nothing until the user acts."""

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
    """`name` is a skill's, or the id of a guard's fact. `approval` is the file that would approve this version."""

    kind: str
    name: str
    approval: str


def unapproved(store: Store) -> list[Unapproved]:
    if not (team := store.team):
        return []
    guards = [each for each in guard_state.loaded(store) if each.scope is team and each.is_readable]
    found = [
        Unapproved("guard", g.fact, g.approval(store.location)) for g in guards if guard_state.waits(g, store.location)
    ]
    for skill in skill_lookup.at(store.profile, [team]):
        if (
            skill_files.obstacle(store.profile, skill, contents := skill_files.contents(skill))
            == skill_files.NEEDS_APPROVAL
        ):
            found.append(Unapproved("skill", skill.name, skill_files.approval_of(store.profile, contents)))
    return found


def note_told(profile: Profile, waiting: list[Unapproved]) -> bool:
    """Returns whether the user had not heard of one of them."""
    marks = [profile.path("notices", "team", os.path.basename(each.approval)) for each in waiting]
    new = [mark for mark in marks if not os.path.exists(mark)]
    for mark in new:
        files.make_folders(os.path.dirname(mark))
        files.replace(mark, b"")
    return bool(new)


def announce(store: Store) -> None:
    """After a pull, one line in the user's agent, once for each version."""
    waiting, project = unapproved(store), store.location.register()
    is_news, topic = note_told(store.profile, waiting), f"team-{project.id}"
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
