"""Reads the memory that other tools keep. Nothing here writes."""

from collections.abc import Iterable, Iterator

from sla.formats.items import Item, Note, Persona, Skill, Skipped

__all__ = ["Item", "Note", "Persona", "Skill", "Skipped", "read"]


def read(path: str, instruction_names: Iterable[str] = ()) -> Iterator[Item]:
    return iter(())
