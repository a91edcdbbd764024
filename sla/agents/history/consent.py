"""Decides which conversations the history index may keep and show.

It keeps only enrolled projects and chosen agents, and nothing that was purged or was said during a pause. A profile
sees only what was said while the project belonged to it.
"""

import os
import time

from sla.core import pauses, profiles
from sla.core.project_entry import NO_PROJECT, Project
from sla.core.workspace import Workspace
from sla.runtime import files, ids, paths
from sla.runtime.paths import Profile


class Enrolment:
    """A snapshot of the project registry, which answers those questions during one update or search."""

    def __init__(self, workspace: Workspace) -> None:
        self._loaded = time.time()
        self._workspace = workspace
        self.registry = workspace.registry
        self.profile = workspace.profile
        self._stored: dict[str, Project] = dict(self.registry.projects)
        self._projects: dict[str, str] = {}
        self._paused: dict[str, list[list[float]]] = {}

    def project_of(self, folder: str) -> str:
        """Return the id of the folder's project, enrolled or not, or "" if it has none."""
        if folder not in self._projects:
            try:
                self._projects[folder] = self._locate(folder) if os.path.isabs(folder) else ""
            except (OSError, ValueError):
                self._projects[folder] = ""
        return self._projects[folder]

    def _locate(self, folder: str) -> str:
        location = self.registry.locate(folder)
        if not location.project and not os.path.exists(folder):
            # The folder may have been in a worktree that was removed, or a checkout that was moved.
            for project in self._stored.values():
                if any(paths.is_within(folder, root) and not os.path.exists(root) for root in project.checkouts):
                    return project.id
        if location.project:
            return location.project.id
        # SLA_PROFILE and the current default are ignored, or each profile could see the past of all unbound folders.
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
        """Whether the user chose this agent for the project, and the project is or was in this profile."""
        if not project:
            return False
        stored = self._stored.get(project)
        if not stored:
            return agent in self.registry.global_agents
        if not stored.belongs_to(self.profile) and self.profile.name not in dict(stored.earlier):
            return False
        return agent in stored.agents or agent in self.registry.global_agents

    def uses(self, agent: str) -> bool:
        """Whether the user chose this agent for any project."""
        return agent in self.registry.global_agents or any(agent in each.agents for each in self._stored.values())

    def shows(self, agent: str, project: str, conversation: str) -> bool:
        return self.picks(agent, project) and not self.hides(project, conversation)

    def hides(self, project: str, conversation: str) -> bool:
        """Whether the conversation ran with sla switched off, or belongs to another profile."""
        return not profiles.may_read(self.profile, conversation, has_no_project=project == NO_PROJECT)

    def was_paused(self, project: str, earliest: float, latest: float) -> bool:
        """Whether the project was paused, or was in another profile, at any time in this span."""
        if self._loaded < latest <= time.time():
            # The message is newer than the snapshot, so a pause may have begun since then too.
            self._loaded = time.time()
            self._stored = self._workspace.registry.projects
            self._paused.clear()
        stored = self._stored.get(project)
        if stored and project != NO_PROJECT:
            other_profiles = stored.profiles_between(earliest, latest) - {self.profile.name}
            if other_profiles:
                return True
        if project not in self._paused:
            self._paused[project] = pauses.spans(stored.pauses if stored else [])
        return pauses.overlap(self._paused[project], earliest, latest)


def key_of(agent: str, key: str) -> str:
    return ids.digest(f"{agent}\n{key}", 16)


def _erased_path(profile: Profile) -> str:
    return profile.path("erased")


def erased(profile: Profile) -> set[str]:
    """Return the keys of purged messages. They are kept outside the cache, since the transcripts still have them."""
    return set(files.read_text(_erased_path(profile)).split())


def note_erased(profile: Profile, keys: list[str]) -> None:
    text = "".join(f"{key}\n" for key in sorted(erased(profile).union(keys)))
    files.make_folders(profile.folder)
    files.replace(_erased_path(profile), text.encode(), durable=True)
