"""Deletes replaced history from a remote that is a folder, since nobody else runs git's clean-up there.

The repository may be the user's own, and another machine may be pushing to it. So this never prunes whatever is
unreachable: it deletes only what sla's own replaced commits hold.
"""

import os
from collections.abc import Callable
from urllib.parse import unquote, urlsplit

from sla.core.errors import SlaError
from sla.runtime import files

# Runs git in the remote with these arguments and, as `given`, this input. It returns the output.
Git = Callable[..., bytes]


def git_dir_of(remote: str) -> str:
    folder = remote
    if remote.startswith("file://"):
        folder = unquote(urlsplit(remote).path)
    for candidate in (os.path.join(folder, ".git"), folder):
        if os.path.exists(candidate):
            return candidate
    return f"{folder}.git"


def sweep(git: Git, branch: str, committer: str) -> None:
    _delete_unreachable(git, branch, committer)
    others = _lines(git("for-each-ref", f"--no-merged={branch}", "--format=%(refname) %(committeremail)"))
    for line in others:
        ref, _, email = line.partition(" ")
        if email == f"<{committer}>":
            raise SlaError(f"{ref} points to it. Delete that, and sync again.")


def _delete_unreachable(git: Git, branch: str, committer: str) -> None:
    for ref in _logged_refs(git, branch):
        git("reflog", "expire", "--expire=now", ref)
    # This deletes nothing, and leaves each unreachable object in a file of its own.
    git("-c", "gc.cruftPacks=false", "-c", "gc.bigPackThreshold=0", "gc", "--quiet", "--prune=never")
    unreachable = dict(line.split() for line in _lines(git("prune", "--dry-run", "--expire=now")) if _is_object(line))
    commits = _replaced(git, [id for id, kind in unreachable.items() if kind == "commit"], branch, committer)
    if not commits:
        return
    options = ("--objects", "--no-walk", "--missing=allow-any", "--stdin")
    held = [line.split()[0] for line in _lines(git("rev-list", *options, given=_input(commits)))]
    # A push that was under way at the first look has ended by now.
    in_use = {line.split()[0] for line in _lines(git("rev-list", "--objects", branch))}
    folder = _lines(git("rev-parse", "--git-path", "objects"))[0]
    # The commits go last, so that a sweep that was killed finds the rest again.
    for id in reversed(held):
        if id in unreachable and id not in in_use:
            files.remove(os.path.join(folder, id[:2], id[2:]))


def _logged_refs(git: Git, branch: str) -> list[str]:
    refs = [branch]
    if _lines(git("for-each-ref", "--format=%(HEAD)", branch)) == ["*"]:
        refs.append("HEAD")
    return [ref for ref in refs if os.path.exists(_lines(git("rev-parse", "--git-path", f"logs/{ref}"))[0])]


def _replaced(git: Git, commits: list[str], branch: str, committer: str) -> list[str]:
    """Those of sla's, but for one on top of the branch, which another machine is pushing."""
    if not commits:
        return []
    (head,) = _lines(git("rev-parse", branch))
    listed = git("rev-list", "--no-walk", "--format=%ce %H %P", "--stdin", given=_input(commits))
    rows = [line.split() for line in _lines(listed)]
    return [row[1] for row in rows if row[0] == committer and head not in row[2:]]


def _is_object(line: str) -> bool:
    return line.endswith((" commit", " tree", " blob")) and line.count(" ") == 1


def _lines(output: bytes) -> list[str]:
    return os.fsdecode(output).splitlines()


def _input(ids: list[str]) -> bytes:
    return "".join(f"{id}\n" for id in ids).encode()
