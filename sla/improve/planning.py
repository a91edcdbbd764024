"""Decides what a run will read, and builds the workers' prompts. It writes nothing but caches."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar

from sla.agents.history.index import History, IndexedConversation
from sla.core.errors import SlaError
from sla.core.workspace import Workspace
from sla.improve import priorities, project_groups, prompts, trials
from sla.improve.chunks import Backlog
from sla.improve.coverage import Coverage
from sla.improve.progress import Progress
from sla.improve.request import ImproveRequest, Limits
from sla.improve.setup import Setup
from sla.improve.snapshots import Part, RunSnapshot, Window, WorkerCall
from sla.proposals import ledger
from sla.skills import usage

T = TypeVar("T", Window, Part)

CALL_CHARACTERS = 60_000
# An audit is also shown this much of the unchanged files, as context for the changed ones.
CONTEXT_CHARACTERS = 30_000
MAX_WATCHED = 30


class Planner:
    """Call `snapshot` once. It also fills in `coverage`, and `names`, which has each project's name by id."""

    def __init__(self, workspace: Workspace, request: ImproveRequest, limits: Limits) -> None:
        self._workspace = workspace
        self._request = request
        self._limits = limits
        self._progress = Progress.load(workspace.profile)
        self._since, self._until = request.span(limits.days)
        self._priorities = priorities.read(workspace.profile)
        self._findings = ledger.findings(workspace.profile)
        self._trials = trials.on_trial(workspace.profile)
        self._setup_budget = limits.characters
        self._locations: project_groups.Locations = {}
        self._planned_parts: set[str] = set()
        self.coverage = Coverage()
        self.names: dict[str, str] = {}

    def snapshot(self) -> RunSnapshot:
        floors = {}
        with History(self._workspace) as history:
            for problem in history.update():
                self.coverage.error(problem.path, problem.reason)
            usage.record_from_history(self._workspace, history)
            conversations = self._conversations(history)
            self._choose_projects(conversations)
            windows = self._choose_windows(history, conversations)
            if not self._request.reads_again and not self._request.audit:
                floors = {id: self._start_of(id) for id in self._locations}
                if self._skips_older_conversations(history):
                    self.coverage.days = self._limits.days

        groups = project_groups.divide(self._workspace, self._locations)
        calls: list[WorkerCall] = []
        for group, projects in enumerate(groups):
            calls += self._conversation_calls(group, [window for window in windows if window.project in projects])
            calls += self._audit_calls(group, projects)
        for number, call in enumerate(calls, 1):
            call.id = f"worker-{number}"
        roots = {id: location.root for id, location in self._locations.items()}
        return RunSnapshot(self._priorities, roots, groups, floors, calls)

    def _start_of(self, project: str) -> float:
        """Returns the time from which the project's conversations are read."""
        if self._request.reads_again:
            return self._since
        return self._progress.floors.get(project, self._since)

    def _skips_older_conversations(self, history: History) -> bool:
        """Whether this is the first run for a project that has conversations from before the time that it covers."""
        new_projects = self._locations.keys() - self._progress.floors.keys()
        if not new_projects:
            return False
        return any(each.project in new_projects and each.last < self._since for each in history.conversations(0))

    def _conversations(self, history: History) -> list[IndexedConversation]:
        if self._request.audit:
            return []
        return history.conversations(min([self._since, *map(self._start_of, self._progress.floors)]))

    def _choose_projects(self, conversations: list[IndexedConversation]) -> None:
        registry = self._workspace.registry
        folders = dict.fromkeys([*self._request.projects, *registry.in_profile], "")
        for conversation in conversations:
            # After `sla init --global`, a project may be known only from its conversations.
            if conversation.project not in registry.projects:
                folders[conversation.project] = conversation.folder
        for id, folder in folders.items():
            if self._request.projects and id not in self._request.projects:
                continue
            location = registry.location_of(id, folder or _folder_of(self._workspace, id, conversations))
            if not location or not location.agents:
                continue
            if location.is_paused:
                self.coverage.skipped.append({"project": id, "reason": "learning is paused"})
            elif project_groups.is_readable(location):
                self._locations[id] = location
                self.coverage.count(id)
        self.names = project_groups.names_of(registry, self._locations)

    def _choose_windows(self, history: History, conversations: list[IndexedConversation]) -> list[Window]:
        spans = {id: (self._start_of(id), self._until) for id in self._locations}
        marks = self._progress.again.get(self._request.key, {}) if self._request.reads_again else self._progress.read
        backlog = Backlog(self._workspace, history, spans, marks, self._progress.failed)
        return backlog.choose([each for each in conversations if each.project in spans], self._limits, self.coverage)

    def _conversation_calls(self, group: int, windows: list[Window]) -> Iterator[WorkerCall]:
        """Packs the windows into calls, each for one project and one runner."""
        together: dict[tuple[str, str, str], list[Window]] = {}
        for window in windows:
            # A conversation whose last call failed gets a call of its own, in case it was the cause.
            own_call = window.key if window.key in self._progress.failed else ""
            together.setdefault((window.project, self._runner_name(window), own_call), []).append(window)
        for similar in together.values():
            for pack in _packed(similar):
                yield self._conversation_call(group, pack)

    def _runner_name(self, window: Window) -> str:
        try:
            return project_groups.runner_for(self._workspace, [self._locations[window.project]], window.agent).name
        except SlaError:
            return ""  # The error is reported when the call is made.

    def _conversation_call(self, group: int, windows: list[Window]) -> WorkerCall:
        project = windows[0].project
        parts = [prompts.brief_entry(self._workspace, finding) for finding in self._watched_in(project)]
        tested = [each for each in self._trials if any(trials.is_tested_by(each, window) for window in windows)]
        tested = tested[: trials.MAX_SHOWN]
        parts += [prompts.trial(proposal, trials.applied_at(proposal)) for proposal in tested]
        quoted = {project}
        for number, window in enumerate(windows, 1):
            earlier = [finding for finding in self._findings if self._was_found_in(finding, window)][:MAX_WATCHED]
            quoted |= {id for finding in earlier for id in finding.projects}
            parts.append(prompts.window(f"c{number}", window, self.names[project], earlier))
        prompt = prompts.prompt(self._workspace.profile, "reader", self._priorities, parts)
        return WorkerCall("", group, sorted(quoted), prompt, windows, trials=[proposal.id for proposal in tested])

    def _watched_in(self, project: str) -> list[ledger.Finding]:
        """Returns the latest findings from this project alone, since its worker may not be allowed to see others."""
        watched = []
        for finding in self._findings:
            if finding.projects != [project] or not finding.conversations(self._workspace):
                continue
            if finding.status(self._workspace) != "dismissed":
                watched.append(finding)
        watched.sort(key=lambda finding: finding.evidence[-1].time, reverse=True)
        return watched[:MAX_WATCHED]

    def _was_found_in(self, finding: ledger.Finding, window: Window) -> bool:
        """Whether the finding quotes this conversation, and the window's worker may see all of its projects."""
        if not any(each.conversation == window.conversation for each in finding.evidence):
            return False
        is_named = project_groups.has_named_runner(self._workspace)
        locations = [self._locations.get(id) for id in finding.projects]
        return all(location and (is_named or self._runner_name(window) in location.agents) for location in locations)

    def _audit_calls(self, group: int, projects: list[str]) -> Iterator[WorkerCall]:
        setup = Setup(self._workspace, {id: self._locations[id] for id in projects}, self.coverage)
        parts = [part for document in setup.documents for part in document.parts()]
        chosen = self._choose_parts(parts)
        for pack in _packed(sorted(chosen, key=lambda part: part.project)):
            shown = pack + _context(parts, pack)
            data = [*map(prompts.folder, setup.folders), *map(prompts.part, shown)]
            prompt = prompts.prompt(self._workspace.profile, "auditor", self._priorities, data)
            quoted = sorted({part.project for part in shown if part.project})
            yield WorkerCall("", group, quoted, prompt, parts=shown)

    def _choose_parts(self, parts: list[Part]) -> list[Part]:
        """Returns the changed parts that fit the budget. With `--audit`, the unchanged ones follow."""
        due = [part for part in parts if not self._progress.has_part(part.key, part.mark)]
        if self._request.audit:
            due += [part for part in parts if self._progress.has_part(part.key, part.mark)]
        # The files that all projects share are in every group's setup, but are audited only once.
        due = [part for part in due if part.key not in self._planned_parts]
        self._planned_parts |= {part.key for part in due}

        chosen = []
        pending_files = set()
        for part in due:
            is_first = self._setup_budget == self._limits.characters
            if is_first or part.size <= self._setup_budget:
                chosen.append(part)
                self._setup_budget -= part.size
            else:
                pending_files.add(part.path)
        self.coverage.files += len({part.path for part in chosen})
        self.coverage.pending_files += len(pending_files)
        return chosen


def _folder_of(workspace: Workspace, project: str, conversations: list[IndexedConversation]) -> str:
    """Returns a folder for a project that has no checkout, such as the one that stands for the home folder."""
    stored = workspace.registry.projects.get(project)
    if stored and stored.checkouts:
        return ""
    return next((each.folder for each in conversations if each.project == project), "")


def _packed(items: list[T]) -> list[list[T]]:
    """Splits the items into lists that each fit one call."""
    packs: list[list[T]] = []
    for item in items:
        if not packs or sum(each.size for each in packs[-1]) + item.size > CALL_CHARACTERS:
            packs.append([])
        packs[-1].append(item)
    return packs


def _context(parts: list[Part], new: list[Part]) -> list[Part]:
    """Returns other parts of the same projects' setup, so that the model can see if a new part contradicts them."""
    projects = {"", *(part.project for part in new)}
    budget = CONTEXT_CHARACTERS
    found = []
    for part in parts:
        if part.project in projects and part not in new and part.size <= budget:
            found.append(replace(part, is_new=False))
            budget -= part.size
    return found
