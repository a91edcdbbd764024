"""Questions for git itself. They are never asked on the hook's path."""

import os
import subprocess


def _ask(folder: str, *arguments: str) -> str:
    while not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    # Inside a git hook these would point git at another repository.
    env = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
    command = ["git", "-c", "core.fsmonitor=false", "-C", folder, *arguments]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=20, env=env)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return os.fsdecode(done.stdout)


def is_tracked(path: str) -> bool:
    return bool(_ask(os.path.dirname(path), "ls-files", "--", f":(literal){path}"))


def is_ignored(path: str) -> bool:
    return bool(_ask(os.path.dirname(path), "check-ignore", "--", path))


def is_unignored(path: str) -> bool:
    """Whether a `!pattern` claims the path, which no line in `info/exclude` can overrule."""
    source = _ask(os.path.dirname(path), "check-ignore", "--verbose", "--no-index", "--", path).partition("\t")[0]
    return ":!" in source


def tracked_below(root: str, names: list[str]) -> list[str]:
    """The tracked files that have one of these names, in any folder."""
    listed = _ask(root, "ls-files", "-z", "--", *(f":(glob)**/{name}" for name in names)) if names else ""
    return [os.path.join(root, os.path.normpath(path)) for path in listed.split("\0") if path]
