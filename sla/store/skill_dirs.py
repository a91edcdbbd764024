"""One folder in which an agent looks for skills, and sla's links and copies in it.

They are known by what is on disk, so a moved project or a lost record changes nothing. The folder's `.gitignore` lists
the links, and each copy has a `.gitignore` of its own. Git puts both above any pattern further up.
"""

import os
import re
import shutil
from dataclasses import dataclass, field
from functools import cached_property

from sla.agents.splice.text_edits import SIGNATURE
from sla.core import error_log, git
from sla.runtime import files, ids, paths
from sla.runtime.paths import Profile
from sla.store import skill_files, skills
from sla.store.skills import Skill

IGNORE = ".gitignore"
_LIST_MARK = f"# Written by {SIGNATURE}, to keep its links out of git."
_LIST_END = "# Lines below this one are yours.\n"
_COPY_MARK = f"# A copy kept fresh by {SIGNATURE}. Edit the original: `sla skill show NAME` has its path."


@dataclass(frozen=True)
class Entry:
    """A link to `target`, or without one a copy of `files`."""

    files: dict[str, bytes] = field(default_factory=dict)
    programs: frozenset[str] = frozenset()
    target: str = ""

    @cached_property
    def digest(self) -> str:
        return skill_files.digest(_without_note(self.files))


class SkillDir:
    def __init__(self, profile: Profile, folder: str) -> None:
        self._profile = profile
        self.folder = folder
        self._list = os.path.join(folder, IGNORE)
        self._listed, _, self._theirs = _marked(self._list, _LIST_MARK).partition(_LIST_END)
        self._tracked: dict[str, bool] = {}

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    @cached_property
    def _has_tracked(self) -> bool:
        return git.is_tracked(self.folder)

    def _is_tracked(self, name: str) -> bool:
        if name not in self._tracked:
            self._tracked[name] = self._has_tracked and git.is_tracked(self.path(name))
        return self._tracked[name]

    @property
    def takes_links(self) -> bool:
        """With the user's own `.gitignore` in the way, only a copy can stay out of git."""
        return bool(self._listed or not os.path.lexists(self._list)) and not self._is_tracked(IGNORE)

    def is_slas(self, name: str) -> bool:
        path = self.path(name)
        if os.path.islink(path):
            return (f"/{name}" in self._listed.splitlines() or self._is_orphan(path)) and not self._is_tracked(name)
        return bool(_marked(os.path.join(path, IGNORE), _COPY_MARK)) and not self._is_tracked(name)

    def _is_orphan(self, link: str) -> bool:
        """Git replaces an ignored file without a word, so a pull can take the list away."""
        target = os.path.join(self.folder, os.readlink(link))
        is_stored = paths.is_within(target, paths.home("profiles"))
        is_to_a_skill = is_stored or _marked(os.path.join(target, IGNORE), _COPY_MARK)
        return bool(is_to_a_skill) and self._is_tracked(IGNORE)

    def is_free(self, name: str) -> bool:
        return self.is_slas(name) if os.path.lexists(self.path(name)) else not self._is_tracked(name)

    def _names(self) -> list[str]:
        try:
            return files.names(self.folder)
        except OSError:
            return []

    def others(self) -> list[Skill]:
        """The skills here that sla did not put here."""
        found = (skills.read(self.path(name)) for name in self._names() if not self.is_slas(name))
        return [skill for skill in found if skill]

    def holds(self, name: str, entry: Entry) -> bool:
        path = self.path(name)
        if not self.is_slas(name):
            return False
        if os.path.islink(path):
            return os.readlink(path) == entry.target
        return _copy_note(entry) == _marked(os.path.join(path, IGNORE), _COPY_MARK) and os.path.isfile(
            os.path.join(path, skills.MAIN)
        )

    def changes(self, wanted: dict[str, Entry]) -> dict[str, Entry | None]:
        """None stands for an entry that has to go."""
        gone = {name: None for name in self._names() if name not in wanted and self.is_slas(name)}
        return {**gone, **{name: entry for name, entry in wanted.items() if not self.holds(name, entry)}}

    def fill(self, wanted: dict[str, Entry]) -> None:
        """Make sla's entries these and no others. After a kill at any point, the next call finishes the job."""
        changes = self.changes(wanted)
        if not (wanted or changes or self._listed):
            return
        made = self._made_folders()
        if wanted:
            files.make_folders(self.folder, 0o777)
        links = {name for name, entry in wanted.items() if entry.target}
        self._write_list(links | {name for name in changes if os.path.islink(self.path(name))}, made)
        for name, entry in changes.items():
            self._remove(name)
            if entry:
                self._put(name, entry)
        if wanted:
            self._write_list(links, made)
        elif self._theirs and self.takes_links:
            files.replace(self._list, self._theirs.encode(), tag="list")
        elif self._listed and self.takes_links:
            files.remove(self._list)
            files.remove_empty([self.folder, os.path.dirname(self.folder)][:made])

    def _made_folders(self) -> int:
        """How many of this folder and its parent sla made, and so takes away again."""
        noted = re.search(r"(?m)^# Folders made for this: (\d)", self._listed)
        return int(noted[1]) if noted else len(files.missing_folders(self.folder))

    def _write_list(self, links: set[str], made: int) -> None:
        lines = [_LIST_MARK, f"# Folders made for this: {made}", f"/{IGNORE}", *(f"/{name}" for name in sorted(links))]
        text = "\n".join([*lines, ""])
        if self.takes_links and text != self._listed:
            files.replace(self._list, (text + _LIST_END + self._theirs).encode(), 0o666, tag="list")
            self._listed = text

    def _remove(self, name: str) -> None:
        path = self.path(name)
        if os.path.islink(path):
            os.unlink(path)
        elif os.path.exists(path):
            _rescue_edits(self._profile, path)
            _delete(self._aside)
            os.rename(path, self._aside)
            _delete(self._aside)

    @property
    def _aside(self) -> str:
        return files.temporary_name(self._list, "skill")

    def _put(self, name: str, entry: Entry) -> None:
        if entry.target:
            try:
                return os.symlink(entry.target, self.path(name), target_is_directory=True)
            except OSError:
                pass  # This file system has no links.
        _delete(self._aside)
        for relative, data in {IGNORE: _copy_note(entry).encode(), **_without_note(entry.files)}.items():
            path = os.path.join(self._aside, *relative.split("/"))
            files.make_folders(os.path.dirname(path), 0o777)
            files.replace(path, data, 0o777 if relative in entry.programs else 0o666)
        return os.rename(self._aside, self.path(name))


def _marked(path: str, mark: str) -> str:
    """The text of a file that sla wrote, or nothing."""
    try:
        text = files.read_text(path) if os.path.isfile(path) and not os.path.islink(path) else ""
    except OSError:
        return ""
    return text if text.startswith(mark) else ""


def _without_note(found: dict[str, bytes]) -> dict[str, bytes]:
    return {path: data for path, data in found.items() if path != IGNORE}


def _copy_note(entry: Entry) -> str:
    return f"{_COPY_MARK}\n# {entry.digest}{' in place of a link' * bool(entry.target)}\n*\n"


def _rescue_edits(profile: Profile, copy: str) -> None:
    """A person or a model may have taken the copy for the original."""
    skill = Skill("", "", copy, None, {})
    found = skill_files.contents(skill)
    is_as_written = Entry(found).digest in files.read_text(os.path.join(copy, IGNORE))
    if not (is_as_written and skill_files.is_whole(skill, found)):
        kept = profile.working_path("drafts", f"{os.path.basename(copy)}-{ids.new_id()}")
        files.make_folders(os.path.dirname(kept))
        shutil.copytree(copy, kept, symlinks=True)
        error_log.record(profile, "skills", f"{copy} is a copy and was edited. The edited version is kept in {kept}")


def _delete(folder: str) -> None:
    if os.path.lexists(folder):
        shutil.rmtree(folder)
