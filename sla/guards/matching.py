"""Which guards a tool call breaks."""

from __future__ import annotations

import os

from sla.core import checkout, files, paths
from sla.guards import commands, pathglobs, programs, writes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sla.agents.event import FileChange, ToolCall
    from sla.core.projects import Place
    from sla.memory.guarding import Guard


def breaches(guards: list[Guard], call: ToolCall, place: Place) -> tuple[list[Guard], list[str]]:
    """The guards that it breaks, and why any part of its command could not be parsed."""
    folder = os.path.join(place.root, call.working_folder)
    run, problems = programs.run_by(call.command, folder)
    changes = [*call.changes, *writes.of_patch(call.patch, ""), *(c for each in run for c in writes.of_command(each))]
    located = [(change, os.path.join(folder, change.path)) for change in changes if change.path]
    named = [(change, path, _names(path, place)) for change, path in located]
    by_program: dict[str, list[list[str]]] = {}
    for command in run:
        by_program.setdefault(programs.name_of("".join(command.words[:1])), []).append(command.words)

    def is_broken(guard: Guard) -> bool:
        if guard.kind == "command":
            pattern = commands.pattern_of(guard.value) if run else []
            candidates = by_program.get(programs.name_of(pattern[0]), []) if pattern else []
            return any(commands.matches(pattern, words) for words in candidates)
        if guard.kind == "path":
            return any(pathglobs.covers(guard.value, name) for _, _, names in named for name in names)
        return any(
            guard.value in change.new and any(watches(guard, name) for name in names) and _adds(guard, change, path)
            for change, path, names in named
        )

    return list(filter(is_broken, guards)), problems


def watches(guard: Guard, name: str) -> bool:
    """Whether a text guard holds in this file. The team's facts must be able to name the text."""
    if name.startswith(".sla/"):
        return False
    return any(pathglobs.covers(glob, name) for glob in guard.paths) if guard.paths else not os.path.isabs(name)


def new_lines(text: str, old: list[str], new: list[str]) -> list[int]:
    """The positions of the new lines that hold the text. A line that is only kept, moved or indented is not new."""
    kept, found = [line.strip() for line in old if text in line], []
    for position, line in enumerate(new):
        if text in line and line.strip() in kept:
            kept.remove(line.strip())
        elif text in line:
            found.append(position)
    return found


def _adds(guard: Guard, change: FileChange, path: str) -> bool:
    old = change.old
    if old is None:
        old = files.read_text(path) if os.path.isfile(path) and os.access(path, os.R_OK) else ""
    return bool(new_lines(guard.value, old.split("\n"), change.new.split("\n")))


def _names(path: str, place: Place) -> list[str]:
    """The file as it is named and behind its links: absolute, and from the root of each checkout of this project."""
    folder, name = os.path.split(os.path.normpath(path))
    spellings = {os.path.normpath(path), os.path.join(os.path.realpath(folder), name), os.path.realpath(path)}
    other = checkout.find(os.path.realpath(folder))
    roots = {place.root, *([other.root] if other and other.git_dir == place.git_dir else [])}
    inside = {each[len(root) + 1 :] for each in spellings for root in roots if paths.is_within(each, root)}
    return [each.replace(os.sep, "/") for each in inside | spellings]
