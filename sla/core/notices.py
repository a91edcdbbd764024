"""One line for the user, shown once inside their agent: a decision waits, or learning has stopped."""

import os

from sla.core import files, ids, paths


def post(topic: str, line: str) -> None:
    """Says nothing if the topic was posted before and has not been withdrawn since."""
    if not os.path.exists(paths.profile("notices", "shown", topic)):
        files.make_folders(paths.profile("notices", "new"))
        files.replace(paths.profile("notices", "new", topic), line.encode())


def withdraw(topic: str) -> None:
    files.remove(paths.profile("notices", "new", topic))
    files.remove(paths.profile("notices", "shown", topic))


def waiting(proposal: str, project: str) -> str:
    """The file that says that the user has not heard of this proposal. It holds a status, and a time to wait for."""
    return paths.profile("notices", "waiting", f"{proposal}.{project or 'anywhere'}")


def take(project: str = "") -> str:
    return _take_topic() or _take_proposals(project)


def _take_proposals(project: str) -> str:
    names = files.names(paths.profile("notices", "waiting"))
    count = sum(_claim(name) for name in names if name.partition(".")[2] in (project, "anywhere"))
    what = "a proposal waits" if count == 1 else f"{count} proposals wait"
    return f"sla: {what} for your decision. Run `sla proposals`, or ask your agent to show you." if count else ""


def _claim(name: str) -> bool:
    """Whether the proposal still stands as it was announced: not decided, undone or purged since."""
    path = paths.profile("notices", "waiting", name)
    status, _, until = files.read_text(path).partition(" ")
    if until > ids.timestamp():
        return False
    try:
        os.unlink(path)
    except OSError:
        return False  # Another conversation shows it.
    return _stands(name, status)


def _stands(name: str, status: str) -> bool:
    head = files.read_text(paths.profile("proposals", name.partition(".")[0] + ".md"))[:200]
    return f"status: {status}" in head.splitlines()


def expire() -> None:
    """Some agents can show no notice, so theirs would wait for ever. Call it with the lock held."""
    for name in files.names(paths.profile("notices", "waiting")):
        path = paths.profile("notices", "waiting", name)
        if not _stands(name, files.read_text(path).partition(" ")[0]):
            files.remove(path)


def _take_topic() -> str:
    for topic in files.names(paths.profile("notices", "new")):
        shown = paths.profile("notices", "shown", topic)
        try:
            files.make_folders(os.path.dirname(shown))
            os.replace(paths.profile("notices", "new", topic), shown)
        except OSError:
            continue  # Another conversation shows it.
        return files.read_text(shown)
    return ""
