"""Which guards a tool call breaks."""

from __future__ import annotations

import os

from sla.runtime import checkout, commands, files, globs, paths, programs, writes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sla.core.projects import Location
    from sla.runtime.protocol import FileChange, ToolCall
    from sla.runtime.shell import Command
    from sla.store.guard_state import Guard


def breaches(guards: list[Guard], call: ToolCall, location: Location) -> tuple[list[Guard], list[str]]:
    """The guards that it breaks, and why any part of its command could not be parsed."""
    folder = os.path.join(location.root, call.working_folder)
    run, problems = programs.run_by(_encodable(call.command), folder)
    changes = [*call.changes, *writes.of_patch(call.patch, ""), *(c for each in run for c in writes.of_command(each))]
    by_path: dict[str, list[FileChange]] = {}
    for change in changes:
        if change.path:
            path = os.path.normpath(_encodable(os.path.join(folder, change.path)).replace("\0", "_"))
            by_path.setdefault(path, []).append(change)
    namer = _Namer(location)
    edited = [_Edited(path, each, namer) for path, each in by_path.items()]
    # A command on a folder touches hundreds of files, so each guard looks only at those that could break it.
    all_names = "\n".join(name for file in edited for name in file.names)
    emptied = [name for file in edited if file.is_emptied for name in file.names]
    filled = [file for file in edited if file.sources or file.written or file.is_spliced]
    by_program: dict[str, list[Command]] = {}
    for command in run:
        by_program.setdefault(programs.name_of("".join(command.words[:1])), []).append(command)

    def is_broken(guard: Guard) -> bool:
        if guard.kind == "command":
            pattern = commands.pattern_of(guard.value) if run else []
            candidates = by_program.get(programs.name_of(pattern[0]), []) if pattern else []
            return any(commands.matches(pattern, each.words, each.folder) for each in candidates)
        if guard.kind == "path":
            if any(globs.lies_below(guard.value, name) for name in emptied):
                return True
            return globs.may_cover(guard.value, all_names) and any(file.is_under(guard.value) for file in edited)
        return any(file.gains(guard) for file in filled)

    return list(filter(is_broken, guards)), problems


def _encodable(text: str) -> str:
    """JSON can spell half a surrogate pair, which no call to the system takes."""
    try:
        os.fsencode(text)
    except UnicodeEncodeError:
        return text.encode("utf-8", "replace").decode()
    return text


def watches(guard: Guard, name: str) -> bool:
    """Whether a text guard holds in this file. The team's facts must be able to name the text."""
    if name.startswith(".sla/"):
        return False
    return any(globs.covers(glob, name) for glob in guard.paths) if guard.paths else not os.path.isabs(name)


def new_lines(text: str, old: list[str], new: list[str]) -> list[int]:
    """The positions of the new lines that hold the text. A line that is only kept, moved or indented is not new."""
    kept, found = [line.strip() for line in old if text in line], []
    for position, line in enumerate(new):
        if text in line and line.strip() in kept:
            kept.remove(line.strip())
        elif text in line:
            found.append(position)
    return found


class _Edited:
    """A file, with all that one call does to it. It is read once, and only if a text guard needs that."""

    def __init__(self, path: str, changes: list[FileChange], namer: _Namer) -> None:
        self.path, self.changes, self.namer = path, changes, namer
        removals = [change for change in changes if isinstance(change, writes.Removal)]
        self.names = namer.names(path, follows_link=len(removals) < len(changes))
        is_recursive = any(removal.is_recursive for removal in removals)
        self.is_emptied = is_recursive and not (os.path.isfile(path) or os.path.islink(path))
        self.sources = [change.source for change in changes if isinstance(change, writes.Copy)]
        self.written = "\n".join(change.new for change in changes)
        self.is_spliced = any(map(_is_splice, changes))
        self.texts: tuple[str, str] | None = None
        self.source_texts: dict[str, str] = {}

    def is_under(self, glob: str) -> bool:
        return any(globs.covers(glob, name) for name in self.names)

    def gains(self, guard: Guard) -> bool:
        if any(self.gains_from(source, guard) for source in self.sources):
            return True
        # A splice can form the text together with what is around it.
        if not (self.is_spliced or guard.value in self.written):
            return False
        before, after = self.texts = self.texts or self.before_and_after()
        if not (guard.value in after and any(watches(guard, name) for name in self.names)):
            return False
        return bool(new_lines(guard.value, before.split("\n"), after.split("\n")))

    def gains_from(self, source: str, guard: Guard) -> bool:
        """A line that is copied or moved from where the guard holds already is not new."""
        if not any(watches(guard, name) for name in self.names):
            return False
        if source not in self.source_texts:
            self.source_texts[source] = _text_of(source)
        text = self.source_texts[source]
        if guard.value not in text or "\0" in text:
            return False
        if any(watches(guard, name) for name in self.namer.names(source)):
            return False
        return bool(new_lines(guard.value, _text_of(self.path).split("\n"), text.split("\n")))

    def before_and_after(self) -> tuple[str, str]:
        """Lines that have no known place in the file are put at the end."""
        before = after = _text_of(self.path)
        removed, added = [], []
        for change in self.changes:
            old = (change.old or "").replace("\r\n", "\n")
            if _is_splice(change) and old in after:
                # Agents refuse an edit that fits in several places, unless it asks to replace them all.
                after = after.replace(old, change.new)
            else:
                after = "" if change.old is None else after
                removed.append(old)
                added.append(change.new)
        return "\n".join([before, *removed]), "\n".join([after, *added])


def _text_of(path: str) -> str:
    if os.path.isfile(path) and os.access(path, os.R_OK) and os.path.getsize(path) <= files.MAX_BYTES:
        return files.read_text(path).replace("\r\n", "\n")
    return ""


def _is_splice(change: FileChange) -> bool:
    return bool(change.old) and not isinstance(change, writes.LineChange)


class _Namer:
    """Finds the names of files. It looks each folder up once, since one command may touch hundreds of files."""

    def __init__(self, location: Location) -> None:
        self._location = location
        self._folders: dict[str, tuple[str, set[str]]] = {}

    def names(self, path: str, *, follows_link: bool = True) -> list[str]:
        """The file as it is named and behind its links: absolute, and from the root of each checkout of the project."""
        folder, name = os.path.split(os.path.normpath(path))
        real_folder, roots = self._look_up(folder)
        spellings = {os.path.normpath(path), os.path.join(real_folder, name)}
        if follows_link:
            spellings.add(os.path.realpath(path))
        inside = {each[len(root) + 1 :] for each in spellings for root in roots if paths.is_within(each, root)}
        return [each.replace(os.sep, "/") for each in inside | spellings]

    def _look_up(self, folder: str) -> tuple[str, set[str]]:
        """The folder behind its links, and the roots of the checkouts that may hold it."""
        if folder not in self._folders:
            real_folder = os.path.realpath(folder)
            roots = {self._location.root}
            other = checkout.find(real_folder)
            if other and other.git_dir == self._location.git_dir:
                roots.add(other.root)
            self._folders[folder] = real_folder, roots
        return self._folders[folder]
