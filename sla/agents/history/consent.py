"""What may be kept and shown: enrolled projects, picked agents, nothing said in a pause, nothing that was purged.

A profile has what was said while a project was bound to it.
"""

import os
import time

from sla.core import pauses, profiles
from sla.core.projects import NO_PROJECT, Project
from sla.core.workspace import Workspace
from sla.runtime import files, ids, paths
from sla.runtime.paths import Profile


class Enrolment:
    """The registry at one moment."""

    def __init__(self, workspace: Workspace) -> None:
        self._loaded = time.time()
        self._workspace = workspace
        self.profile = workspace.profile
        self.registry = workspace.registry
        self._stored: dict[str, Project] = dict(self.registry.projects)
        self._projects: dict[str, str] = {}
        self._paused: dict[str, list[list[float]]] = {}

    def project_of(self, folder: str) -> str:
        """The id of the folder's project, enrolled or not. Empty if it has none."""
        if folder not in self._projects:
            try:
                self._projects[folder] = self._locate(folder) if os.path.isabs(folder) else ""
            except (OSError, ValueError):
                self._projects[folder] = ""
        return self._projects[folder]

    def _locate(self, folder: str) -> str:
        location = self.registry.locate(folder)
        if not location.project and not os.path.exists(folder):
            # A worktree that was removed, or a checkout that was moved.
            for project in self._stored.values():
                if any(paths.is_within(folder, root) and not os.path.exists(root) for root in project.checkouts):
                    return project.id
        if location.project:
            return location.project.id
        # Not by SLA_PROFILE or the default of the day, which would show each profile the past of all unbound folders.
        owner = self.registry.folder_rules.get(location.rule, paths.DEFAULT_PROFILE)
        if location.can_be_project and owner != self.profile.name:
            return ""
        return self._workspace.locate(folder).register().id if location.agents else ""

    def is_stored(self, project: str) -> bool:
        return project in self._stored

    def has_left(self, project: str, folder: str) -> bool:
        """Whether the folder's repository has become a project of its own."""
        stored = self._stored.get(project)
        return bool(stored and stored.departed and self.registry.locate(folder).git_dir in stored.departed)

    def picks(self, agent: str, project: str) -> bool:
        stored = self._stored.get(project)
        if stored and not (stored.belongs_to(self.profile) or self.profile.name in dict(stored.earlier)):
            return False
        picked = stored.agents if stored else []
        return bool(project) and (agent in picked or agent in self.registry.global_agents)

    def uses(self, agent: str) -> bool:
        return agent in self.registry.global_agents or any(agent in each.agents for each in self._stored.values())

    def shows(self, agent: str, project: str, conversation: str) -> bool:
        return self.picks(agent, project) and not self.hides(project, conversation)

    def hides(self, project: str, conversation: str) -> bool:
        return not profiles.may_read(self.profile, conversation, is_homeless=project == NO_PROJECT)

    def was_paused(self, project: str, earliest: float, latest: float) -> bool:
        """Time in another profile is a pause to this one."""
        if self._loaded < latest <= time.time():  # Said since this update began, and so may a pause have.
            self._loaded, self._stored = time.time(), self._workspace.registry.projects
            self._paused.clear()
        stored = self._stored.get(project)
        if stored and project != NO_PROJECT and stored.profiles_between(earliest, latest) - {self.profile.name}:
            return True
        if project not in self._paused:
            self._paused[project] = pauses.spans(stored.pauses if stored else [])
        return pauses.overlap(self._paused[project], earliest, latest)


def key_of(agent: str, key: str) -> str:
    return ids.digest(f"{agent}\n{key}", 16)


def _erased_path(profile: Profile) -> str:
    return profile.path("erased")


def erased(profile: Profile) -> set[str]:
    """The keys of purged messages. The agents still have those, so this must outlive the cache."""
    return set(files.read_text(_erased_path(profile)).split())


def note_erased(profile: Profile, keys: list[str]) -> None:
    files.make_folders(profile.folder)
    files.replace(
        _erased_path(profile), "".join(f"{key}\n" for key in sorted({*erased(profile), *keys})).encode(), durable=True
    )
