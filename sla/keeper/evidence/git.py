"""Read-only questions for a repository that may be a stranger's."""

import os
import subprocess
import threading
from typing import NamedTuple

from sla.core import programs

_SECONDS = 60
_SETTINGS = (
    "core.fsmonitor=false",
    "core.quotePath=false",
    "log.showSignature=false",
    "log.showRoot=true",
    "log.follow=false",
    "diff.interHunkContext=0",
)
# With no protocol allowed, even a git that knows no GIT_NO_LAZY_FETCH cannot fetch what a partial clone lacks.
_VARIABLES = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"}


class Answer(NamedTuple):
    text: str
    has_failed: bool
    is_cut: bool = False


def ask(root: str, *arguments: str, limit: int = 200_000_000) -> Answer:
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    # A damaged `.git` must not make git answer for a repository further up.
    env |= {**_VARIABLES, "GIT_CEILING_DIRECTORIES": os.path.dirname(root)}
    settings = [word for each in _SETTINGS for word in ("-c", each)]
    try:
        command = [programs.required("git"), "--no-pager", *settings, "-C", root, *arguments]
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=env
        )
    except OSError:
        return Answer("", has_failed=True)
    timer = threading.Timer(_SECONDS, process.kill)
    timer.start()
    with process:
        try:
            data = process.stdout.read(limit) if process.stdout else b""
            if len(data) < limit:
                return Answer(data.decode("utf-8", "surrogateescape"), has_failed=process.wait() != 0)
            return Answer(data.decode("utf-8", "surrogateescape"), has_failed=False, is_cut=True)
        finally:
            timer.cancel()
            process.kill()


def log(root: str, *arguments: str, limit: int) -> Answer:
    """Each commit starts with a line of \\x01, its hash and its time."""
    plain = ("--no-ext-diff", "--no-textconv", "--no-color", "--no-notes", "--no-prefix", "--submodule=short")
    return ask(root, "log", "--format=%x01%H %ct", *plain, *arguments, limit=limit)
