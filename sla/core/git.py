"""Questions for git itself. They are never asked on the hook's path.

Callers trust and overwrite what is not tracked, so a git that gives no answer is never taken to have said no.
"""

import os
import subprocess

from sla.core import programs
from sla.core.errors import SlaError
from sla.core.screen import clean
from sla.runtime import checkout, files, paths

SECONDS = 20
# The others could point git at another repository or index, as in a git hook, or change what a pathspec means.
_HARMLESS = ("GIT_CONFIG", "GIT_EXEC_PATH")
# Later versions of the index shorten paths, and a split one keeps them in another file.
_PLAIN_INDEXES = (b"DIRC\0\0\0\2", b"DIRC\0\0\0\3")


class NoAnswerError(SlaError, OSError):
    """git is missing, was killed, took too long, or refuses the repository. It counts as a file that cannot be read."""


def _locate(path: str) -> tuple[str, str]:
    """The checkout that holds the path, if any, and the path within it. git itself follows no link to a folder."""
    folder, name = os.path.split(os.path.abspath(path))
    root = folder = os.path.realpath(folder)
    while not any(os.path.isfile(os.path.join(root, *each)) for each in ([".git"], [".git", "HEAD"])):
        if root == os.path.dirname(root):
            return "", ""
        root = os.path.dirname(root)
    return root, os.path.relpath(os.path.join(folder, name), root).replace(os.sep, "/")


def _ask(root: str, *arguments: str, exits: tuple[int, ...] = (0,)) -> str:
    env = {name: value for name, value in os.environ.items() if name[:4] != "GIT_" or name.startswith(_HARMLESS)}
    try:
        command = [programs.required("git"), "-c", "core.fsmonitor=false", "-C", root, *arguments]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=SECONDS, env=env)
    except OSError as error:
        cause = f"it cannot be run: {error.strerror}"
    except subprocess.TimeoutExpired:
        cause = f"it took over {SECONDS} seconds"
    else:
        if done.returncode in exits:
            return os.fsdecode(done.stdout)
        said = clean(done.stderr.decode(errors="replace")).strip().partition("\n")[0]
        cause = "it was killed" if done.returncode < 0 else said[:200] or f"it exited with {done.returncode}"
    raise NoAnswerError(
        f"git gave no answer about {paths.tilde(root)} ({cause}). See that `git status` works there, and try again."
    )


def is_tracked(path: str) -> bool:
    """A folder is if a file in it is. Case does not count, since it does not on every file system."""
    root, inside = _locate(path)
    try:
        return bool(root and _ask(root, "ls-files", "--", f":(literal,icase){inside}"))
    except NoAnswerError:
        if (index := _plain_index(root)) is None:
            raise
        # This can take the end of a longer path for this one, which errs on the safe side.
        return any(os.fsencode(inside).lower() + end in index for end in (b"\0", b"/"))


def may_have_copy(path: str) -> bool:
    """Whether the file is staged, or was ever committed on any branch. No answer is a yes."""
    root, inside = _locate(path)
    if not root:
        return False
    try:
        return is_tracked(path) or bool(
            _ask(root, "rev-list", "-1", "--all", "--full-history", "--", f":(literal){inside}")
        )
    except NoAnswerError:
        return True


def _plain_index(root: str) -> bytes | None:
    """In lower case. None unless it spells out every tracked path."""
    git_dir = checkout.own_git_dir(root)
    try:
        with open(os.path.join(git_dir, "index"), "rb") as file:
            index = file.read()
        is_split = any(name.startswith("sharedindex.") for name in os.listdir(git_dir))
    except FileNotFoundError:
        return b""
    except OSError:
        return None
    return index.lower() if index.startswith(_PLAIN_INDEXES) and not is_split else None


def _rule_for(path: str, *options: str) -> str:
    root, inside = _locate(path)
    return _ask(root, "check-ignore", *options, "--", f"./{inside}", exits=(0, 1)) if root else ""


def is_ignored(path: str) -> bool:
    """This decides only what the user is told or offered, so no answer is a no."""
    try:
        return bool(_rule_for(path))
    except NoAnswerError:
        return False


def is_unignored(path: str) -> bool:
    """Whether a `!pattern` may claim the path, which no line in `info/exclude` can overrule."""
    try:
        return ":!" in _rule_for(path, "--verbose", "--no-index").partition("\t")[0]
    except NoAnswerError:
        root, inside = _locate(path)
        folders = (inside.split("/")[:depth] for depth in range(inside.count("/") + 1))
        return any("\n!" in "\n" + files.read_text(os.path.join(root, *each, ".gitignore")) for each in folders)


def tracked_below(root: str, names: list[str]) -> list[str]:
    """The tracked files that have one of these names, in any folder."""
    listed = _ask(root, "ls-files", "-z", "--", *(f":(glob)**/{name}" for name in names)) if names else ""
    return [os.path.join(root, os.path.normpath(path)) for path in listed.split("\0") if path]
