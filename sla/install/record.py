"""What sla has inserted into which file, and for whom. It holds sla's own text, and never a copy of the user's."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from sla.agents import splice
from sla.agents.splice import formats
from sla.agents.splice.formats import Format
from sla.core import typed_json
from sla.core.errors import ParseError, SlaError
from sla.core.state_file import OnDamage, StateFile
from sla.runtime import files, paths


@dataclass(frozen=True, order=True)
class Owner:
    """Why an edit is there. `layer` is "user", "checkout" or "init"; `folder` is a config folder or a checkout."""

    agent: str
    layer: str
    folder: str
    project: str = ""


@dataclass
class Applied:
    """`memo` is None for an edit that was found in place."""

    edit: splice.Edit = field(metadata=typed_json.converted_by(splice.from_json, splice.to_json))
    memo: dict[str, Any] | None
    owners: set[Owner]

    ignore_unknown_keys = True


@dataclass
class FileRecord:
    format: Format
    existed: bool
    had_settings: bool
    edits: list[Applied]

    ignore_unknown_keys = True


@dataclass
class _StoredRecord:
    folders: list[str] = field(default_factory=list)
    files: dict[str, FileRecord] = field(default_factory=dict)

    ignore_unknown_keys = True


_FILE = StateFile(_StoredRecord, OnDamage.REFUSE, fix="Delete it and run `sla init` again.")


@contextmanager
def naming(path: str) -> Iterator[None]:
    try:
        yield
    except ParseError as error:
        raise SlaError(f"{path}, {error}. Nothing was written. Correct the file and run the command again.") from error
    except OSError as error:
        raise SlaError(f"Cannot read {path}: {error.strerror}. Nothing was written.") from error


class InstallRecord:
    """Files are known by their real path, so two links to one file share an entry."""

    def __init__(self) -> None:
        self.path = paths.home("installed.json")
        stored = None
        # An empty file counts as a missing one.
        if files.read_text(self.path):
            stored = _FILE.read(self.path)
        stored = stored or _StoredRecord()
        self.folders = stored.folders
        self.files = stored.files
        self._follow_new_links()

    def to_json(self) -> Any:
        return typed_json.to_json(_StoredRecord(sorted(self.folders), dict(sorted(self.files.items()))))

    def _follow_new_links(self) -> None:
        """The user has moved a file or folder into their dotfiles, and left a link."""
        for path in [path for path in self.files if os.path.realpath(path) != path]:
            file = self.files.pop(path)
            file.existed |= os.path.islink(path)
            self.files.setdefault(os.path.realpath(path), file)

    def relocate(self, moved: Callable[[str], str]) -> None:
        self.folders = list(map(moved, self.folders))
        self.files = {moved(path): file for path, file in self.files.items()}
        for applied in (applied for file in self.files.values() for applied in file.edits):
            applied.owners = {replace(owner, folder=moved(owner.folder)) for owner in applied.owners}

    def add_copies(self, original: str, copy: str, owner: Owner) -> None:
        """Record the edits that came along when the folder `original` was copied."""
        for path, file in list(self.files.items()):
            twin = copy + path.removeprefix(original)
            if not paths.is_within(path, original) or twin in self.files or os.path.realpath(twin) != twin:
                continue
            text = files.read_text(twin)
            edits = [Applied(each.edit, each.memo, {owner}) for each in file.edits if each.edit.is_in(text)]
            if edits:
                self.files[twin] = replace(file, edits=edits)

    def is_slas(self, path: Path) -> bool:
        recorded = self.files.get(os.path.realpath(path))
        return not os.path.exists(path) or bool(recorded and not recorded.existed)

    def owners(self) -> set[Owner]:
        return {owner for file in self.files.values() for applied in file.edits for owner in applied.owners}

    def original(self, path: Path, format: Format) -> str | None:
        """The user's own text. None if there is no file, or only one that sla made."""
        with naming(str(path)):
            data, recorded = files.read(str(path)), self.files.get(os.path.realpath(path))
            if data is None:
                return None
            text = formats.decode(data, format)
            formats.parse(text, format)
            for applied in reversed(recorded.edits if recorded else []):
                text = applied.edit.remove(text, applied.memo)
            return None if recorded and not recorded.existed and not text.strip() else text

    def settings(self, path: Path, format: Format) -> dict[str, Any]:
        """As they are on disk now."""
        with naming(str(path)):
            return formats.parse(formats.decode(files.read(str(path)) or b"", format), format)
