"""The JSON files in which sla keeps its own state: each has a type, and says what happens when it is damaged."""

import json
import os
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from types import UnionType
from typing import Generic, TypeVar

from sla.core import typed_json
from sla.core.errors import SlaError
from sla.runtime import files

T = TypeVar("T")


class OnDamage(Enum):
    # The file is read as if it were missing.
    RESET = auto()
    # Each top-level entry that is damaged is left out, and the others are read.
    SKIP_ENTRY = auto()
    # Reading raises SlaError, so nothing overwrites the file.
    REFUSE = auto()


@dataclass(frozen=True)
class StateFile(Generic[T]):
    """The format of one kind of file. `kind` is any type that `typed_json` can convert.

    `fix` tells the user what to do about a refusal. A `version` is written under the key "v", and not checked.
    """

    kind: type[T] | UnionType
    on_damage: OnDamage
    _: KW_ONLY
    fix: str = ""
    version: int | None = None
    indent: int | None = None
    ensure_ascii: bool = True

    def read(self, path: str) -> T | None:
        """None if the file is missing, or is damaged and may be reset."""
        text = files.read_text(path)
        if not text and not os.path.exists(path):
            return None
        try:
            return self._parse(text)
        except ValueError as error:
            if self.on_damage is OnDamage.REFUSE:
                raise SlaError(f"{path} is damaged: {error}. {self.fix}") from error
            return None

    def _parse(self, text: str) -> T:
        try:
            stored = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise ValueError("it is not valid JSON") from error
        if isinstance(stored, dict):
            if self.version is not None:
                stored.pop("v", None)
            if self.on_damage is OnDamage.SKIP_ENTRY:
                stored = typed_json.valid_entries(self.kind, stored)
        return typed_json.from_json(self.kind, stored)

    def encode(self, value: T) -> bytes:
        """The file's content, for a caller that writes it in a transaction."""
        stored: object = value
        if self.version is not None:
            stored = {"v": self.version, **typed_json.json_default(value)}
        text = json.dumps(
            stored,
            default=typed_json.json_default,
            indent=self.indent,
            separators=None if self.indent else (",", ":"),
            ensure_ascii=self.ensure_ascii,
        )
        return text.encode() + b"\n"

    def write(self, path: str, value: T) -> None:
        """Replaces the file atomically."""
        files.make_folders(os.path.dirname(path))
        files.replace(path, self.encode(value))
