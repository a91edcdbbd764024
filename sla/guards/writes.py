"""The edits in a patch, and those that a shell command plainly makes."""

from __future__ import annotations

import os

from sla.agents.event import FileChange
from sla.guards.programs import name_of
from sla.guards.shell import Command
from sla.guards.shellwords import UNKNOWN

_HEADS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")

# What is written is followed back through this many `cat`s, `tee`s and blocks.
MAX_PIPED = 20


class LineChange(FileChange):
    """`old` and `new` are whole lines, which need not be next to each other in the file."""


def of_patch(patch: str, folder: str) -> list[FileChange]:
    """For the `*** Begin Patch` format that several agents share."""
    found: list[tuple[str, bool, list[str], list[str]]] = []
    for line in patch.split("\n"):
        if line.startswith(_HEADS):
            path = os.path.join(folder, line.partition(": ")[2].strip())
            found.append((path, line.startswith(("*** Add", "*** Delete")), [], []))
        elif found and line.startswith(("-", "+")):
            _, _, old, new = found[-1]
            (old if line[0] == "-" else new).append(line[1:])
    return [
        LineChange(path, "\n".join(new), None if is_whole else "\n".join(old)) for path, is_whole, old, new in found
    ]


def of_command(command: Command) -> list[FileChange]:
    """Redirections, `tee`, `sed -i`, and a patch that is given to the shell. What a program writes by itself is not."""
    name, arguments = name_of("".join(command.words[:1])), command.words[1:]
    if name in ("apply_patch", "applypatch"):
        return of_patch("\n".join([*arguments, *command.inputs, *map(_printed, command.fed_by)]), command.folder)
    # Each file, and whether it keeps what it holds.
    targets = {each: each in command.appended for each in command.outputs}
    if name == "tee":
        appends = any(word == "--append" or (word[:1] == "-" != word[1:2] and "a" in word) for word in arguments)
        targets |= {word: appends for word in arguments if not word.startswith("-")}
    if name == "sed" and any(word.startswith(("-i", "-Ei", "-ri", "--in-place")) for word in arguments):
        # Its script is no file.
        targets |= {word: True for word in arguments if UNKNOWN not in word and os.path.isfile(_located(command, word))}
    written = _printed(command) if targets else ""
    return [
        LineChange(path, written, "" if keeps else None)
        for word, keeps in targets.items()
        if (path := _located(command, word))
    ]


def _printed(command: Command) -> str:
    """As far as the script shows it. A filter such as `grep` may drop any of its input, so that is not followed."""
    texts, waiting, seen, steps = [], [command], {command}, 0
    for each in waiting:
        name, arguments = name_of("".join(each.words[:1])), each.words[1:]
        if name in ("echo", "printf"):
            texts.append(" ".join(arguments))
        elif name in ("cat", "tee") or not each.words:
            texts += each.inputs if each.words else []
            sources = [source for source in each.fed_by if source not in seen] if steps < MAX_PIPED else []
            waiting += sources
            seen.update(sources)
            steps += 1
    return "\n".join(texts)


def _located(command: Command, word: str) -> str:
    """Empty if the file's folder cannot be told."""
    path = os.path.join(command.folder, word if UNKNOWN in word else os.path.expanduser(word))
    return "" if word.startswith(UNKNOWN) or UNKNOWN in os.path.dirname(path) else path.replace(UNKNOWN, "_")
