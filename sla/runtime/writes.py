"""The edits in a patch, and those that a shell command plainly makes."""

from __future__ import annotations

import os

from sla.runtime import commands, globs
from sla.runtime.options import Arguments
from sla.runtime.programs import name_of, printed_by
from sla.runtime.protocol import FileChange
from sla.runtime.shell import Command
from sla.runtime.shellwords import UNKNOWN

_HEADS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")
_REMOVING = ("rm", "rmdir", "unlink", "shred", "git rm")
_MOVING = ("mv", "git mv")
_COPYING = ("cp", "install", "ln", "rsync")
_TOUCHING = ("touch", "truncate")
# How many files one command is followed to, through wildcards and folders.
MAX_FILES = 500
# Files in these belong to other projects or to git, so a guard on `*.lock` does not mean them.
_FOREIGN = (".git", "node_modules", ".venv", "venv")


class LineChange(FileChange):
    """`old` and `new` are whole lines, which need not be next to each other in the file."""


class Removal(FileChange):
    """Of a link, only the link goes. If it `is_recursive`, so does everything below a folder."""

    def __init__(self, path: str, is_recursive: bool = False) -> None:
        super().__init__(path)
        self.is_recursive = is_recursive


class Copy(FileChange):
    """The file gets what `source` holds."""

    def __init__(self, path: str, source: str) -> None:
        super().__init__(path)
        self.source = source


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
    """Redirections, the usual file commands, and a patch that is given to the shell. Not what a build writes."""
    name, arguments = name_of("".join(command.words[:1])), command.words[1:]
    if name in ("apply_patch", "applypatch"):
        return of_patch("\n".join([*arguments, *command.inputs, printed_by(command.fed_by)]), command.folder)
    # Each file, and whether it keeps what it holds.
    targets = {each: each in command.appended for each in command.outputs}
    if name == "tee":
        appends = any(word == "--append" or (word[:1] == "-" != word[1:2] and "a" in word) for word in arguments)
        targets |= {word: appends for word in arguments if not word.startswith("-")}
    if name == "sed" and any(word.startswith(("-i", "-Ei", "-ri", "--in-place")) for word in arguments):
        # Its script is no file.
        targets |= {word: True for word in arguments if UNKNOWN not in word and os.path.isfile(_located(command, word))}
    written = printed_by([command]) if targets else ""
    changes: list[FileChange] = [
        LineChange(path, written, "" if keeps else None)
        for word, keeps in targets.items()
        if (path := _located(command, word))
    ]
    if name == "git":
        return changes + _of_git(command)
    return changes + _of_file_command(command, [name], arguments)


def _of_git(command: Command) -> list[FileChange]:
    words = command.words[1:]
    for subcommand in ("rm", "mv"):
        at = commands.position_of(["git"], subcommand, words)
        if at is not None:
            folders = [option.value or "" for option in commands.leading_arguments(["git"], words[:at]).named("-C")]
            there = Command(command.words, os.path.join(command.folder, *folders))
            return _of_file_command(there, ["git", subcommand], words[at + 1 :])
    return []


def _of_file_command(command: Command, program: list[str], words: list[str]) -> list[FileChange]:
    name = " ".join(program)
    if name == "dd":
        outputs = [_located(command, word.removeprefix("of=")) for word in words if word.startswith("of=")]
        return [FileChange(path) for path in outputs]
    if name not in (*_REMOVING, *_MOVING, *_COPYING, *_TOUCHING):
        return []
    call = Arguments(program, words)
    if commands.does_nothing(program, call) or call.named("--cached"):
        return []
    if name in _TOUCHING:
        return [LineChange(path, "", "") for path in _expanded(command, call.operands)]
    if name in _REMOVING:
        return _removals(_expanded(command, call.operands), bool(call.named("-r", "--recursive")))
    return _transfers(command, name, call)


def _transfers(command: Command, name: str, call: Arguments) -> list[FileChange]:
    """What a copy, a link or a move makes, and what a move takes away."""
    folder = call.value_of("-t", "--target-directory") if name != "rsync" else None
    operands = [*call.operands, folder] if folder else call.operands
    if len(operands) < 2:
        return []
    if name == "rsync" and ":" in operands[-1].partition("/")[0]:
        return []  # It writes to another machine.
    sources = _expanded(command, operands[:-1])
    changes = _removals(sources, is_recursive=True) if name in _MOVING else []
    target = _located(command, operands[-1])
    if not target:
        return changes
    is_into_folder = bool(folder) or len(sources) > 1 or target.endswith("/") or os.path.isdir(target)
    if call.named("-T", "--no-target-directory"):
        is_into_folder = False
    # Even a source that only running the script could name is written somewhere.
    for source in sources or ["_"]:
        # To rsync, a final slash means the folder's contents.
        own_name = os.path.basename(source if name == "rsync" else source.rstrip("/"))
        made = os.path.join(target, own_name) if is_into_folder else target
        inside = _files_below(source) if name != "ln" else []
        changes += [Copy(os.path.join(made, os.path.relpath(path, source)), path) for path in inside]
        if not inside:
            changes.append(Copy(made, source))
        if len(changes) > 2 * MAX_FILES:
            break
    return changes


def _removals(paths: list[str], is_recursive: bool) -> list[FileChange]:
    changes: list[FileChange] = [Removal(path, is_recursive) for path in paths]
    for path in paths if is_recursive else ():
        if len(changes) < MAX_FILES:
            changes += map(Removal, _files_below(path))
    return changes


def _files_below(folder: str) -> list[str]:
    if os.path.islink(folder) or os.path.basename(folder.rstrip("/")) in _FOREIGN:
        return []
    found: list[str] = []
    for visited, (at, folders, names) in enumerate(os.walk(folder)):
        folders[:] = [name for name in folders if name not in _FOREIGN]
        found += [os.path.join(at, name) for name in names]
        if len(found) + visited >= MAX_FILES:
            break
    return found[:MAX_FILES]


def _expanded(command: Command, words: list[str]) -> list[str]:
    """The paths that the words name, once the shell has expanded their braces and wildcards."""
    found = []
    for word in words:
        path = _located(command, word)
        if path:
            found += globs.on_disk(path, MAX_FILES)
    return found


def _located(command: Command, word: str) -> str:
    """Empty if the file's folder cannot be told."""
    path = os.path.join(command.folder, word if UNKNOWN in word else os.path.expanduser(word))
    return "" if word.startswith(UNKNOWN) or UNKNOWN in os.path.dirname(path) else path.replace(UNKNOWN, "_")
