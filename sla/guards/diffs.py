"""Applies the path and text guards to what git says has changed."""

import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field

from sla.core import files
from sla.core.errors import SlaError
from sla.guards import matching, pathglobs
from sla.memory.guarding import Guard

# Whatever the user's or the repository's settings, the output is plain and no program of theirs is run.
_DIFF = ("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--no-relative", "--find-renames", "--submodule=short")
_HUNK = re.compile(r"@@ -\d+(?:,\d+)? \+(\d+)")


@dataclass(frozen=True)
class Breach:
    guard: Guard
    file: str
    line: int


@dataclass
class _Changed:
    """A renamed file has two `names`, the new one last. `added` is by line number."""

    names: list[str]
    first_line: int = 0
    removed: list[str] = field(default_factory=list)
    added: dict[int, str] = field(default_factory=dict)


def breaches(guards: list[Guard], root: str, commits: str = "") -> list[Breach]:
    found = []
    for changed in _changes(root, _compared(root, commits)):
        file, numbers, lines = changed.names[-1], list(changed.added), list(changed.added.values())
        for guard in guards:
            if guard.kind == "path":
                covered = [name for name in changed.names if _covers(guard, root, name)]
                found += [Breach(guard, name, changed.first_line or 1) for name in covered[-1:]]
            elif guard.kind == "text" and (new := matching.new_lines(guard.value, changed.removed, lines)):
                found += [Breach(guard, file, numbers[n]) for n in new if matching.watches(guard, file)]
    return sorted(found, key=lambda breach: (breach.file, breach.line))


def _covers(guard: Guard, root: str, name: str) -> bool:
    return pathglobs.covers(guard.value, name) or pathglobs.covers(guard.value, f"{root}/{name}".replace(os.sep, "/"))


def _git(root: str, *arguments: str) -> bytes:
    # A git hook's GIT_INDEX_FILE stays, since it holds what `git commit -a` has staged.
    env = {name: value for name, value in os.environ.items() if name not in ("GIT_DIFF_OPTS", "GIT_EXTERNAL_DIFF")}
    try:
        command = ["git", "-c", "core.fsmonitor=false", "-C", root, *arguments]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=env)
    except FileNotFoundError as error:
        raise SlaError("`sla check` needs git. Install it, or put it on the PATH.") from error
    if done.returncode:
        said = files.decode(done.stderr, "replace").strip().partition("\n")[0].removeprefix("fatal: ").rstrip(".")
        raise SlaError(f"git cannot compare that ({said}). Name commits that this clone has, such as main..HEAD.")
    return done.stdout


def _compared(root: str, commits: str) -> list[str]:
    """A range is what its end has changed since the two parted, and a single commit is what it changed itself."""
    if not commits:
        return ["--cached"]
    if commits.startswith("-"):
        raise SlaError(f"{commits!r} is no range of commits. Give one such as main..HEAD.")
    if ".." in commits:
        return [re.sub(r"\.{2,3}", "...", commits, count=1)]
    commit = _git(root, "rev-parse", "--verify", f"{commits}^{{commit}}").decode().strip()
    parents = re.findall(rb"(?m)^parent (\w+)", _git(root, "cat-file", "commit", commit).partition(b"\n\n")[0])
    return [(parents[0] if parents else _git(root, "hash-object", "-t", "tree", "--stdin")).decode().strip(), commit]


def _changes(root: str, compared: list[str]) -> Iterator[_Changed]:
    """The names come apart from the patch, where they are quoted. Both are in one order."""
    fields = iter(os.fsdecode(_git(root, *_DIFF, "--name-status", "-z", *compared, "--")).split("\0")[:-1])
    patch = _git(root, *_DIFF, "--unified=0", "--inter-hunk-context=0", *compared, "--").decode("utf-8", "replace")
    sections = iter(re.split(r"(?m)^(?:diff --git |\* Unmerged path )", patch)[1:])
    for status in fields:
        changed, number = _Changed([next(fields) for _ in range(1 + (status[0] in "RC"))]), 0
        if status == "T":  # A file that becomes a link, or the reverse, is removed and then added.
            next(sections, "")
        for line in "".join(next(sections, "").partition("\n@@")[1:]).split("\n"):
            if hunk := _HUNK.match(line):
                number = int(hunk[1])
                changed.first_line = changed.first_line or number
            elif line.startswith("-"):
                changed.removed.append(line[1:])
            elif line.startswith("+"):
                changed.added[number], number = line[1:], number + 1
        yield changed
