"""Finds the guards that a tool call breaks, by the commands that it runs and the files that it changes."""

from __future__ import annotations

import os

from sla.runtime import checkout, commands, files, globs, paths, shell
from sla.runtime.commands import Arguments
from sla.runtime.protocol import FileChange, ToolCall
from sla.runtime.shell import UNKNOWN, Command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import TypeVar

    AnyCheck = TypeVar("AnyCheck", bound="Check")

_HEADS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")
_REMOVING = ("rm", "rmdir", "unlink", "shred", "git rm")
_MOVING = ("mv", "git mv")
_COPYING = ("cp", "install", "ln", "rsync")
_TOUCHING = ("touch", "truncate")
# How many files one command is followed to, through wildcards and folders.
MAX_FILES = 500
# How many broken rules a denial quotes.
MAX_EXPLAINED = 3
# Files in these belong to other projects or to git, so a guard on `*.lock` does not mean them.
_FOREIGN = (".git", "node_modules", ".venv", "venv")


class Check:
    """What one guard forbids: a "command", any change to a "path", or a new "text" in the files that `paths` cover."""

    def __init__(self, kind: str, value: str, paths: list[str]) -> None:
        self.kind = kind
        self.value = value
        self.paths = paths


class ReadyGuard(Check):
    """A guard from the hook's cache, with its fact's id and the lines that explain a denial."""

    def __init__(self, kind: str, value: str, paths: list[str], fact: str, explanation: str) -> None:
        super().__init__(kind, value, paths)
        self.fact = fact
        self.explanation = explanation


def denial_text(broken: list[ReadyGuard]) -> str:
    opening, *_, closing = paths.template("denial.md").splitlines()
    explanations = [guard.explanation for guard in broken[:MAX_EXPLAINED]]
    return "\n".join([opening, *explanations, closing.format(id=broken[0].fact)])


def breaches(guards: Sequence[AnyCheck], call: ToolCall, here: checkout.Checkout) -> tuple[list[AnyCheck], list[str]]:
    """The guards that a call in this checkout breaks, and why any part of its command could not be parsed."""
    folder = os.path.join(here.root, call.working_folder)
    run, problems = shell.run_by(_encodable(call.command), folder)
    changes = call.changes + changes_of_patch(call.patch, "")
    by_program: dict[str, list[Command]] = {}
    for command in run:
        changes += changes_of_command(command)
        by_program.setdefault(command.program, []).append(command)
    by_path: dict[str, list[FileChange]] = {}
    for change in changes:
        if change.path:
            path = os.path.normpath(_encodable(os.path.join(folder, change.path)).replace("\0", "_"))
            by_path.setdefault(path, []).append(change)
    namer = _Namer(here)
    edited = [_Edited(path, each, namer) for path, each in by_path.items()]

    # A command on a folder touches hundreds of files, so each guard looks only at those that could break it.
    all_names = "\n".join(name for file in edited for name in file.names)
    emptied = [name for file in edited if file.is_emptied for name in file.names]
    filled = [file for file in edited if file.sources or file.written or file.is_spliced]
    broken = []
    for guard in guards:
        if guard.kind == "command":
            is_broken = bool(run) and _is_run(guard.value, by_program)
        elif guard.kind == "path":
            is_broken = bool(edited) and _is_changed(guard.value, edited, all_names, emptied)
        else:
            is_broken = bool(filled) and any(file.gains(guard) for file in filled)
        if is_broken:
            broken.append(guard)
    return broken, problems


def _is_run(forbidden: str, by_program: dict[str, list[Command]]) -> bool:
    pattern = commands.pattern_of(forbidden)
    if not pattern:
        return False
    candidates = by_program.get(shell.name_of(pattern[0]), [])
    return any(commands.matches(pattern, each.words, each.folder) for each in candidates)


def _is_changed(glob: str, edited: list[_Edited], all_names: str, emptied: list[str]) -> bool:
    if any(globs.lies_below(glob, folder) for folder in emptied):
        return True
    return globs.may_cover(glob, all_names) and any(file.is_under(glob) for file in edited)


def _encodable(text: str) -> str:
    """Replace any lone surrogate, which JSON can hold and a file name cannot."""
    try:
        os.fsencode(text)
    except UnicodeEncodeError:
        return text.encode("utf-8", "replace").decode()
    return text


def watches(guard: Check, name: str) -> bool:
    """Whether a text guard holds in this file. The team's facts must be able to name the text."""
    if name.startswith(".sla/"):
        return False
    if guard.paths:
        return any(globs.covers(glob, name) for glob in guard.paths)
    return not os.path.isabs(name)


def new_lines(text: str, old: list[str], new: list[str]) -> list[int]:
    """The positions of the new lines that hold the text. A line that is only kept, moved or indented is not new."""
    kept = [line.strip() for line in old if text in line]
    found = []
    for position, line in enumerate(new):
        if text not in line:
            continue
        if line.strip() in kept:
            kept.remove(line.strip())
        else:
            found.append(position)
    return found


class _Edited:
    """A file, with all that one call does to it. It is read once, and only if a text guard needs that."""

    def __init__(self, path: str, changes: list[FileChange], namer: _Namer) -> None:
        self.path = path
        self.changes = changes
        self.namer = namer
        removals = [change for change in changes if isinstance(change, Removal)]
        self.names = namer.names(path, follows_link=len(removals) < len(changes))
        is_recursive = any(removal.is_recursive for removal in removals)
        self.is_emptied = is_recursive and not (os.path.isfile(path) or os.path.islink(path))
        self.sources = [change.source for change in changes if isinstance(change, Copy)]
        self.written = "\n".join(change.new for change in changes)
        self.is_spliced = any(map(_is_splice, changes))
        self.texts: tuple[str, str] | None = None
        self.source_texts: dict[str, str] = {}

    def is_under(self, glob: str) -> bool:
        return any(globs.covers(glob, name) for name in self.names)

    def gains(self, guard: Check) -> bool:
        """Whether the call adds the guard's text to this file."""
        if any(self.gains_from(source, guard) for source in self.sources):
            return True
        # A splice can form the text together with what is around it.
        if not (self.is_spliced or guard.value in self.written):
            return False
        if self.texts is None:
            self.texts = self.before_and_after()
        before, after = self.texts
        if not (guard.value in after and any(watches(guard, name) for name in self.names)):
            return False
        return bool(new_lines(guard.value, before.split("\n"), after.split("\n")))

    def gains_from(self, source: str, guard: Check) -> bool:
        """Whether copying `source` here brings the text in from a file that the guard does not cover."""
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
        """The file's text before and after the call. Lines with no known place in it are put at the end."""
        before = after = _text_of(self.path)
        removed, added = [], []
        for change in self.changes:
            old = (change.old or "").replace("\r\n", "\n")
            if _is_splice(change) and old in after:
                # Agents refuse an edit that fits in several places, unless it asks to replace them all.
                after = after.replace(old, change.new)
            else:
                if change.old is None:
                    after = ""
                removed.append(old)
                added.append(change.new)
        return "\n".join([before, *removed]), "\n".join([after, *added])


def _text_of(path: str) -> str:
    if os.path.isfile(path) and os.access(path, os.R_OK) and os.path.getsize(path) <= files.MAX_BYTES:
        return files.read_text(path).replace("\r\n", "\n")
    return ""


def _is_splice(change: FileChange) -> bool:
    """Whether the change replaces one piece of the file's text, which may be a part of a line."""
    return bool(change.old) and not isinstance(change, LineChange)


class _Namer:
    """Finds the names of files. It looks each folder up once, since one command may touch hundreds of files."""

    def __init__(self, here: checkout.Checkout) -> None:
        self._here = here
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
            roots = {self._here.root}
            other = checkout.find(real_folder)
            if other and other.git_dir == self._here.git_dir:
                roots.add(other.root)
            self._folders[folder] = real_folder, roots
        return self._folders[folder]


class LineChange(FileChange):
    """A change in which `old` and `new` are whole lines, which need not be next to each other in the file."""


class Removal(FileChange):
    """A file or link is deleted, or a folder with all that it holds if `is_recursive`."""

    def __init__(self, path: str, is_recursive: bool = False) -> None:
        super().__init__(path)
        self.is_recursive = is_recursive


class Copy(FileChange):
    """The file gets what `source` holds."""

    def __init__(self, path: str, source: str) -> None:
        super().__init__(path)
        self.source = source


def changes_of_patch(patch: str, folder: str) -> list[FileChange]:
    """The changes in a patch of the `*** Begin Patch` format, which several agents share."""
    found: list[tuple[str, bool, list[str], list[str]]] = []
    for line in patch.split("\n"):
        if line.startswith(_HEADS):
            path = os.path.join(folder, line.partition(": ")[2].strip())
            found.append((path, line.startswith(("*** Add", "*** Delete")), [], []))
        elif found and line.startswith(("-", "+")):
            _, _, old, new = found[-1]
            if line.startswith("-"):
                old.append(line[1:])
            else:
                new.append(line[1:])
    changes: list[FileChange] = []
    for path, is_whole, old, new in found:
        replaced = None if is_whole else "\n".join(old)
        changes.append(LineChange(path, "\n".join(new), replaced))
    return changes


def changes_of_command(command: Command) -> list[FileChange]:
    """The changes that a command plainly makes: by redirection, as a common file command, or by applying a patch."""
    name = command.program
    arguments = command.words[1:]
    if name in ("apply_patch", "applypatch"):
        patch = "\n".join([*arguments, *command.inputs, shell.printed_by(command.fed_by)])
        return changes_of_patch(patch, command.folder)
    # Each file, and whether it keeps what it holds.
    targets = {each: each in command.appended for each in command.outputs}
    if name == "tee":
        short_options = [word for word in arguments if word.startswith("-") and not word.startswith("--")]
        appends = "--append" in arguments or "a" in "".join(short_options)
        targets |= {word: appends for word in arguments if not word.startswith("-")}
    if name == "sed" and any(word.startswith(("-i", "-Ei", "-ri", "--in-place")) for word in arguments):
        # Only the words that name existing files count, which leaves out its script.
        targets |= {word: True for word in arguments if UNKNOWN not in word and os.path.isfile(_located(command, word))}
    written = shell.printed_by([command]) if targets else ""
    changes: list[FileChange] = []
    for word, keeps in targets.items():
        path = _located(command, word)
        if path:
            changes.append(LineChange(path, written, "" if keeps else None))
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
    for path in paths:
        if is_recursive and len(changes) < MAX_FILES:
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
    """The path that a word of the command names. Empty if only running the script could tell its folder."""
    expanded = word if UNKNOWN in word else os.path.expanduser(word)
    path = os.path.join(command.folder, expanded)
    if word.startswith(UNKNOWN) or UNKNOWN in os.path.dirname(path):
        return ""
    return path.replace(UNKNOWN, "_")
