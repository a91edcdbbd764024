"""A few lines in the project's instruction file, which lead the agents of a teammate without sla to the facts."""

import os

from sla import agents
from sla.agents.splice.text_edits import Block
from sla.core import git
from sla.core.projects import Location
from sla.proposals import edits, targets
from sla.proposals.edits import FileEdit
from sla.runtime import files, paths
from sla.store.changes import Change

_COMMON = "AGENTS.md"


def _block() -> Block:
    return Block(paths.template("team-pointer.md").strip(), "team", "<!-- {} -->")


def _text(path: str) -> str:
    return edits.text_of(files.read(path))


def candidates(location: Location) -> list[str]:
    """The real paths of the main instruction files. One that is someone's own, or lies elsewhere, reaches no team."""
    names = [_COMMON, *(name for agent in agents.names() for name in agents.adapter(agent).instruction_names)]
    main = [os.path.join(location.root, n) for n in names if n.endswith(".md") and n.count(".") == 1 and "/" not in n]
    found = dict.fromkeys(
        os.path.realpath(p) for p in main if os.path.isfile(p) and targets.is_inside(p, location.root)
    )
    return [path for path in found if os.path.getsize(path) <= targets.MAX_FILE_BYTES and not git.is_ignored(path)]


def lacking(location: Location) -> list[str]:
    """The fewest files that bring the pointer to every agent. One that links to another, or imports it, needs none."""
    possible = candidates(location)
    pointing = {path for path in possible if _block().is_in(_text(path)) or ".sla/memory" in _text(path)}
    loaded = [agents.hooks(agent).loaded_files(location, location.root) for agent in agents.names()]
    readable = [[path for path in possible if path in {os.path.realpath(p) for p, _ in each}] for each in loaded]
    wanted: list[str] = []
    for own in sorted(filter(None, readable), key=len):
        if not {*pointing, *wanted}.intersection(own):
            wanted.append(own[0])
    return sorted(wanted)


def adding(location: Location, wanted: list[str]) -> Change:
    change = Change(f"point {' and '.join(edits.label(path, location.root) for path in wanted)} to the team's facts")
    for path in wanted:
        text = _text(path)
        gap = "\n" * max(0, 2 - (len(text) - len(text.rstrip("\n")))) * bool(text)
        change.writes.append(("", FileEdit(path, location.root, files.read(path), _block().add(text + gap)[0]).write))
    return change
