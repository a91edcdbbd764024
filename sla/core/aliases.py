"""Reads a project as version 0.1.0 stored it: one list of every git directory and remote that it ever had, in order.

That list may hold two projects, a starter's clones that were given different remotes. Where the first repository is
there to ask, its remote sorts them out. The order of the list is for when it is not.
"""

import os

from sla.core.projects import Project, Repository


def convert(project: Project) -> None:
    git_dirs = [alias.removeprefix("git:") for alias in project.aliases if alias.startswith("git:")]
    remotes = _remotes_in(project.aliases, git_dirs)
    remotes_of_first = remotes
    if len(git_dirs) > 1:
        remotes_of_first = _remotes_in(project.aliases[: project.aliases.index(f"git:{git_dirs[1]}")], git_dirs)
    # Then a repository that came later may have joined by a remote that the project no longer had.
    was_repointed_first = len(remotes_of_first) > 1

    project.aliases = [alias for alias in project.aliases if not alias.startswith("git:")]
    project.repositories = [Repository({"git_dir": git_dir}) for git_dir in git_dirs]
    if was_repointed_first:
        project.remote = remotes_of_first[-1]
    elif remotes:
        project.remote = remotes[-1]
    for repository, found in project.present():
        if _is_among(found.remote, git_dirs):
            repository.cloned_from = found.remote
        has_first_remote = [found.remote] == remotes[:1]
        if found.remote == project.remote or not (was_repointed_first or has_first_remote):
            repository.agreed_on = project.remote


def _remotes_in(aliases: list[str], git_dirs: list[str]) -> list[str]:
    remotes = [alias.removeprefix("remote:") for alias in aliases if alias.startswith("remote:")]
    return [remote for remote in remotes if not _is_among(remote, git_dirs)]


def _is_among(remote: str, git_dirs: list[str]) -> bool:
    return remote in git_dirs or os.path.join(remote, ".git") in git_dirs
