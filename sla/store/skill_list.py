"""The part of the standing context that names the skills."""

from __future__ import annotations

from sla.runtime import paths
from sla.store import skill_cache
from sla.store.facts import inert, shorten

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sla.core.projects import Location

MAX_DESCRIPTION = 200
# Kept free for the line that counts what was left out.
_RESERVE = 24
_MAIN = "SKILL.md"


def line(name: str, description: str) -> str:
    return inert(f"- {name}: {shorten(description, MAX_DESCRIPTION)}")


def section(location: Location, room: int, saving: str) -> str:
    """Names come first, then descriptions. A model that saves by marker can open no file, so it gets the texts too."""
    listed = skill_cache.listed(location)
    if not listed:
        return ""
    heading, entries = paths.template(f"skills-{saving}.md"), dict.fromkeys(listed, "")
    room -= len(heading.encode()) + _RESERVE

    def extend(name: str, entry: str) -> bool:
        nonlocal room
        growth = len(entry.encode()) - len(entries[name].encode())
        if fits := growth <= room:
            entries[name], room = entry, room - growth
        return fits

    named = [name for name in listed if extend(name, f"- {name}\n")]
    for name in named:
        extend(name, line(name, listed[name]) + "\n")
    texts = skill_cache.texts(location) if saving == "marker" else {}
    # A file is whole or absent: half a procedure is worse than none.
    bodies = [(name, texts[name]) for name in named if _MAIN in texts.get(name, ())]
    for name, found in [each for each in bodies if extend(each[0], entries[each[0]] + _quoted(*each, _MAIN))]:
        for path in [path for path in found if path != _MAIN]:
            extend(name, entries[name] + _quoted(name, found, path))
    more = f"({len(listed) - len(named)} more)\n" if len(named) < len(listed) else ""
    return heading + "".join(entries.values()) + more if room >= 0 else ""


def _quoted(name: str, found: dict[str, str], path: str) -> str:
    return f'<sla-skill file="{name}/{inert(path)}">\n{inert(found[path])}\n</sla-skill>\n'
