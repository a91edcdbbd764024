"""Works out what a run will read, and writes nothing but caches."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar

from sla.agents.history.index import Conversation, History
from sla.core.errors import SlaError
from sla.core.workspace import Workspace
from sla.improve import priorities, project_groups, prompts, trials
from sla.improve.chunks import Backlog
from sla.improve.coverage import Coverage
from sla.improve.progress import Progress
from sla.improve.request import Limits, Request
from sla.improve.setup import Setup
from sla.improve.snapshots import Call, Part, Snapshot, Window
from sla.proposals import ledger
from sla.skills import usage

T = TypeVar("T", Window, Part)

CALL_CHARACTERS = 60_000
# Of files that an audit is shown only so that it can judge the new ones.
CONTEXT_CHARACTERS = 30_000
MAX_WATCHED = 30


class Planner:
    def __init__(self, workspace: Workspace, request: Request, limits: Limits) -> None:
        self._workspace = workspace
        self._request, self._limits, self._progress = request, limits, Progress.load(workspace.profile)
        self._span, self._priorities = request.span(limits.days), priorities.read(workspace.profile)
        self._findings, self._trials = ledger.findings(workspace.profile), trials.running(workspace.profile)
        self._setup_room = limits.characters
        self._locations: project_groups.Locations = {}
        self._planned: set[str] = set()
        self.coverage = Coverage()

    def snapshot(self) -> Snapshot:
        with History(self._workspace) as history:
            for problem in history.update():
                self.coverage.error(problem.path, problem.reason)
            usage.record(self._workspace, history)
            conversations = self._conversations(history)
            self._open_projects(conversations)
            spans = {id: self._span_of(id) for id in self._locations}
            marks = (
                self._progress.again.get(self._request.key, {}) if self._request.looks_again else self._progress.read
            )
            backlog = Backlog(history, spans, marks, self._progress.failed)
            windows = backlog.choose(
                self._workspace, [c for c in conversations if c.project in spans], self._limits, self.coverage
            )
            is_ordinary = not (self._request.looks_again or self._request.audit)
            new = spans.keys() - self._progress.floors.keys() if is_ordinary else ()
            if new and any(each.project in new and each.last < self._span[0] for each in history.conversations(0)):
                self.coverage.days = self._limits.days
        divided = project_groups.divide(self._workspace, self._locations)
        calls = [
            call for n, ids in enumerate(divided) for call in (*self._readings(n, ids, windows), *self._audits(n, ids))
        ]
        for number, call in enumerate(calls, 1):
            call.id = f"worker-{number}"
        floors = {id: since for id, (since, _) in spans.items() if is_ordinary}
        return Snapshot(self._priorities, {id: p.root for id, p in self._locations.items()}, divided, floors, calls)

    def _span_of(self, project: str) -> tuple[float, float]:
        since, until = self._span
        return since if self._request.looks_again else self._progress.floors.get(project, since), until

    def _conversations(self, history: History) -> list[Conversation]:
        since = min(self._span_of(id)[0] for id in ("", *self._progress.floors))
        return [] if self._request.audit else history.conversations(since)

    def _open_projects(self, conversations: list[Conversation]) -> None:
        registry = self._workspace.registry
        # Under `--global` a project may be known only from its conversations.
        unstored = {each.project: each.folder for each in conversations if each.project not in registry.projects}
        for id, folder in {**dict.fromkeys([*self._request.projects, *registry.in_profile], ""), **unstored}.items():
            location = registry.workspace.registry.location_of(
                id, folder or _folder_of(registry.workspace, id, conversations)
            )
            if not (location and location.agents) or (self._request.projects and id not in self._request.projects):
                continue
            if location.is_paused:
                self.coverage.skipped.append({"project": id, "reason": "learning is paused"})
            elif project_groups.is_open(location):
                self._locations[id] = location
                self.coverage.count(id)
        self.names = project_groups.names_of(registry, self._locations)

    def _readings(self, project_group: int, projects: list[str], windows: list[Window]) -> Iterator[Call]:
        groups: dict[tuple[str, str, str], list[Window]] = {}
        for window in (each for each in windows if each.project in projects):
            # One that has failed goes alone, in case it is to blame.
            alone = window.key * (window.key in self._progress.failed)
            groups.setdefault((window.project, self._reader_of(window), alone), []).append(window)
        for group in groups.values():
            yield from (self._reading(project_group, packed) for packed in _packed(group))

    def _reader_of(self, window: Window) -> str:
        try:
            return project_groups.runner_for(self._workspace, [self._locations[window.project]], window.agent).name
        except SlaError:
            return ""  # Its call will say why.

    def _reading(self, project_group: int, windows: list[Window]) -> Call:
        project = windows[0].project
        # What other projects' entries say is matched later, by a model that may see them.
        known = [each for each in self._findings if each.projects == [project]]
        watched = [
            each
            for each in known
            if each.conversations(self._workspace) and each.status(self._workspace) != "dismissed"
        ]
        watched.sort(key=lambda each: each.evidence[-1].time, reverse=True)
        tested = [p for p in self._trials if any(trials.is_tested_by(p, w) for w in windows)][: trials.MAX_SHOWN]
        parts = [
            *(prompts.brief(self._workspace, each) for each in watched[:MAX_WATCHED]),
            *(prompts.trial(p, trials.applied_at(p)) for p in tested),
        ]
        quoted = {project}
        for number, window in enumerate(windows, 1):
            earlier = [each for each in self._findings if self._was_found_in(each, window)][:MAX_WATCHED]
            quoted |= {id for each in earlier for id in each.projects}
            parts.append(prompts.window(f"c{number}", window, self.names[project], earlier))
        prompt = prompts.prompt(self._workspace.profile, "reader", self._priorities, parts)
        return Call("", project_group, sorted(quoted), prompt, windows, trials=[each.id for each in tested])

    def _was_found_in(self, finding: ledger.Finding, window: Window) -> bool:
        if not any(each.conversation == window.conversation for each in finding.evidence):
            return False
        named = project_groups.is_named(self._workspace)
        locations = [self._locations.get(id) for id in finding.projects]
        return all(location and (named or self._reader_of(window) in location.agents) for location in locations)

    def _audits(self, project_group: int, projects: list[str]) -> Iterator[Call]:
        setup = Setup(self._workspace, {id: self._locations[id] for id in projects}, self.coverage)
        parts = [part for document in setup.documents for part in document.parts()]
        fresh = [part for part in parts if not self._progress.has_part(part.key, part.mark)]
        due = fresh + [part for part in parts if part not in fresh] if self._request.audit else fresh
        # What all projects share is in every circle's setup, and is audited once.
        due, chosen = [part for part in due if part.key not in self._planned], []
        self._planned |= {part.key for part in due}
        for part in due:
            if part.size <= self._setup_room or self._setup_room == self._limits.characters:
                chosen.append(part)
                self._setup_room -= part.size
        self.coverage.files += len({part.path for part in chosen})
        self.coverage.pending_files += len({part.path for part in due if part not in chosen})
        for packed in _packed(sorted(chosen, key=lambda part: part.project)):
            shown = packed + _context(parts, packed)
            data = [*map(prompts.folder, setup.folders), *map(prompts.part, shown)]
            quoted = sorted({part.project for part in shown} - {""})
            yield Call(
                "",
                project_group,
                quoted,
                prompts.prompt(self._workspace.profile, "auditor", self._priorities, data),
                parts=shown,
            )


def _folder_of(workspace: Workspace, project: str, conversations: list[Conversation]) -> str:
    """For a project that has no checkout, as the one that stands for the home folder."""
    stored = workspace.registry.projects.get(project)
    found = (each.folder for each in conversations if each.project == project)
    return "" if stored and stored.checkouts else next(found, "")


def _packed(items: list[T]) -> list[list[T]]:
    packs: list[list[T]] = []
    for item in items:
        if not packs or sum(each.size for each in packs[-1]) + item.size > CALL_CHARACTERS:
            packs.append([])
        packs[-1].append(item)
    return packs


def _context(parts: list[Part], new: list[Part]) -> list[Part]:
    """What else the same agents are told, since a contradiction takes two."""
    projects, room, found = {"", *(part.project for part in new)}, CONTEXT_CHARACTERS, []
    for part in parts:
        if part.project in projects and part not in new and part.size <= room:
            found.append(replace(part, is_new=False))
            room -= part.size
    return found
