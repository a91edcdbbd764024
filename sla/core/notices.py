"""One line for the user, shown once inside their agent: a decision waits, or learning has stopped."""

import os

from sla.core import files, paths


def post(topic: str, line: str) -> None:
    """Says nothing if the topic was posted before and has not been withdrawn since."""
    if not os.path.exists(paths.profile("notices", "shown", topic)):
        files.make_folders(paths.profile("notices", "new"))
        files.replace(paths.profile("notices", "new", topic), line.encode())


def withdraw(topic: str) -> None:
    files.remove(paths.profile("notices", "new", topic))
    files.remove(paths.profile("notices", "shown", topic))


def take() -> str:
    for topic in files.names(paths.profile("notices", "new")):
        shown = paths.profile("notices", "shown", topic)
        try:
            files.make_folders(os.path.dirname(shown))
            os.replace(paths.profile("notices", "new", topic), shown)
        except OSError:
            continue  # Another conversation shows it.
        return files.read_text(shown)
    return ""
