"""The edits in a patch, and those that a shell command plainly makes."""

from __future__ import annotations

import os

from sla.agents.event import FileChange
from sla.guards.programs import name_of
from sla.guards.shell import UNKNOWN, Command

_HEADS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")


def of_patch(patch: str, folder: str) -> list[FileChange]:
    """For the `*** Begin Patch` format that several agents share."""
    found: list[tuple[str, list[str], list[str]]] = []
    for line in patch.split("\n"):
        if line.startswith(_HEADS):
            found.append((line.partition(": ")[2].strip(), [], []))
        elif found and line.startswith(("-", "+")):
            _, old, new = found[-1]
            (old if line[0] == "-" else new).append(line[1:])
    return [FileChange(os.path.join(folder, path), "\n".join(new), "\n".join(old)) for path, old, new in found]


def of_command(command: Command) -> list[FileChange]:
    """Redirections, `tee`, `sed -i`, and a patch that is given to the shell. What a program writes by itself is not."""
    name, arguments = name_of("".join(command.words[:1])), command.words[1:]
    if name in ("apply_patch", "applypatch"):
        return of_patch("\n".join([*arguments, *command.inputs]), command.folder)
    written = " ".join(arguments) if name in ("echo", "printf") else "".join(command.inputs) * (name in ("cat", "tee"))
    targets = command.outputs + [word for word in arguments if name == "tee" and not word.startswith("-")]
    if name == "sed" and any(word.startswith(("-i", "-Ei", "-ri", "--in-place")) for word in arguments):
        # Its script is no file.
        targets += [word for word in arguments if UNKNOWN not in word and os.path.isfile(_located(command, word))]
    return [FileChange(path, written) for path in (_located(command, each) for each in targets) if path]


def _located(command: Command, word: str) -> str:
    """Empty if the file's folder cannot be told."""
    path = os.path.join(command.folder, word if UNKNOWN in word else os.path.expanduser(word))
    return "" if word.startswith(UNKNOWN) or UNKNOWN in os.path.dirname(path) else path.replace(UNKNOWN, "_")
