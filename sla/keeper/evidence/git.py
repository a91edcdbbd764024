"""Runs read-only git commands in a repository that may be untrusted, without fetching or running its programs."""

import os
from typing import NamedTuple

from sla.core import git_process

_SECONDS = 60
_SETTINGS = (
    "core.quotePath=false",
    "log.showSignature=false",
    "log.showRoot=true",
    "log.follow=false",
    "diff.interHunkContext=0",
)
# With no protocol allowed, even a git that knows no GIT_NO_LAZY_FETCH cannot fetch what a partial clone lacks.
_VARIABLES = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"}


class GitOutput(NamedTuple):
    text: str
    has_failed: bool
    is_cut: bool = False


def ask(root: str, *arguments: str, limit: int = 200_000_000) -> GitOutput:
    env = git_process.environment_without("GIT_") | _VARIABLES
    # A damaged `.git` must not make git use a repository in a parent folder.
    env["GIT_CEILING_DIRECTORIES"] = os.path.dirname(root)
    try:
        done = git_process.run(["-C", root, *arguments], env, settings=_SETTINGS, seconds=_SECONDS, max_bytes=limit)
    except OSError:
        return GitOutput("", has_failed=True)
    has_failed = done.code != 0 and not done.is_cut
    return GitOutput(done.stdout.decode("utf-8", "surrogateescape"), has_failed, done.is_cut)


def log(root: str, *arguments: str, limit: int) -> GitOutput:
    """Runs `git log`. In the output, each commit starts with a line of \\x01, its hash and its time."""
    plain = ("--no-ext-diff", "--no-textconv", "--no-color", "--no-notes", "--no-prefix", "--submodule=short")
    return ask(root, "log", "--format=%x01%H %ct", *plain, *arguments, limit=limit)
