"""Takes a run from its snapshot to its proposals. Every step can be gone through again after a kill."""

from collections.abc import Callable

from sla.core import purges, transaction
from sla.core.errors import SlaError
from sla.core.transaction import Transaction
from sla.core.wording import plural
from sla.core.workspace import Workspace
from sla.improve import model_calls, priorities, progress, project_groups, reconcile, runs, trials
from sla.improve.planning import Planner
from sla.improve.prioritize import Prioritizer
from sla.improve.progress import Progress
from sla.improve.project_groups import ProjectGroup
from sla.improve.reports import Harvest, WorkerReport
from sla.improve.request import Limits, Request
from sla.improve.runs import AlteredError, ImproveRun
from sla.improve.snapshots import Call
from sla.learn import remember
from sla.llm import client
from sla.llm.errors import ModelError
from sla.store.changes import Change


@purges.restarting
def begin(workspace: Workspace, request: Request) -> ImproveRun:
    """The run of this request that was interrupted, or else a new one. Call this inside `runs.alone`."""
    limits = Limits.load(workspace)
    runs.sweep(workspace.profile)
    if run := runs.unfinished(workspace.profile, request):
        return run
    priorities.create(workspace)
    planner = Planner(workspace, request, limits)
    snapshot = planner.snapshot()
    with transaction.begin(workspace) as txn:
        purges.check(workspace)
        return ImproveRun.start(txn, workspace.profile, request, snapshot, planner.coverage, planner.names)


class Pipeline:
    def __init__(self, workspace: Workspace, run: ImproveRun, tell: Callable[[str], None]) -> None:
        self._workspace = workspace
        self._run, self._tell = run, tell
        self._blamed: set[str] = set()

    def execute(self) -> None:
        """Call this inside `runs.alone`. What goes wrong is in the run's `errors`."""
        run = self._run
        run.state, run.errors, run.attempts = "running", [], run.attempts + 1
        run.store(self._workspace.profile)
        try:
            self._snapshot = run.snapshot(self._workspace.profile)
            with client.model_lock(self._workspace, lambda: self._step("Waiting for the review that is running.")):
                self._read()
                for number in range(len(self._snapshot.circles)):
                    self._settle(number)
            run.end(self._workspace.profile, "finished")
        except AlteredError as error:
            run.fail(str(error))
            run.end(self._workspace.profile, "abandoned")
        except (SlaError, OSError) as error:
            # A write that failed has left this copy ahead of the disk.
            vars(run).update(
                vars(runs.load(self._workspace.profile, run.id) or run) | {"calls": run.calls, "state": "failed"}
            )
            run.fail(f"{error} What was answered is kept, and the same command goes on from here.")
            run.store(self._workspace.profile)
        except Exception:
            # Going on from the same replies would only meet the same fault.
            run.fail("The run met a fault in sla. `sla doctor` shows it.")
            run.end(self._workspace.profile, "abandoned")
            raise

    def _step(self, line: str) -> None:
        self._run.step = line
        self._run.store(self._workspace.profile)
        self._tell(line)

    def _read(self) -> None:
        run = self._run
        calls = [call for call in self._snapshot.calls if f"record-{call.circle}" not in run.done]
        waiting = [call for call in calls if run.reply(self._workspace.profile, call.id) is None]
        if waiting:
            self._step(f"[{len(calls) - len(waiting)}/{len(calls)}] Reading.")
        ended = model_calls.by_workers(
            self._workspace, run, self._snapshot, waiting, Limits.load(self._workspace).workers
        )
        for number, (call, error) in enumerate(ended, len(calls) - len(waiting) + 1):
            if error and not isinstance(error, AlteredError):
                run.fail(f"Could not read {self._subject(call)}. {error}")
            if isinstance(error, ModelError) and not error.is_outage:
                self._blamed.add(call.id)
            self._step(f"[{number}/{len(calls)}] {'Could not read' if error else 'Read'} {self._subject(call)}.")
        run.check(self._workspace.profile)

    def _subject(self, call: Call) -> str:
        if not call.windows:
            return "the setup"
        count = len(call.windows)
        return f"{plural(count, 'conversation')} of {self._run.names[call.windows[0].project]}"

    def _project_group(self, number: int) -> ProjectGroup | None:
        """As it may be now."""
        locations = project_groups.reopened(
            self._workspace, {id: self._snapshot.roots[id] for id in self._snapshot.circles[number]}
        )
        try:
            return (
                ProjectGroup(locations, project_groups.runner_for(self._workspace, locations.values()))
                if locations
                else None
            )
        except SlaError as error:
            self._run.fail(f"{', '.join(self._run.names[id] for id in locations)} could not be studied. {error}")
            return None

    def _settle(self, number: int) -> None:
        run, calls = self._run, [call for call in self._snapshot.calls if call.circle == number]
        if f"record-{number}" not in run.done:
            project_group = self._project_group(number)
            answered = [call for call in calls if project_group and self._is_usable(call)]
            for call in (call for call in calls if call not in answered):
                self._uncount(call)
            if project_group:
                self._record(number, project_group, answered, [call for call in calls if call.id in self._blamed])
        if f"weigh-{number}" in run.done or not (project_group := self._project_group(number)):
            return
        tested = {id for call in calls if self._is_usable(call) for id in call.trials}
        prioritizer = Prioritizer(self._workspace, run, project_group, self._snapshot.priorities, tested)
        if prioritizer.is_due:
            self._step("Prioritising.")
            try:
                prioritizer.run_step(f"weigh-{number}")
            except ModelError as error:
                run.fail(f"The findings are recorded, and the next run prioritises them. {error}")

    def _is_usable(self, call: Call) -> bool:
        try:
            model_calls.permitted(self._workspace, call, self._snapshot)
        except SlaError:
            return False
        return self._run.reply(self._workspace.profile, call.id) is not None

    def _uncount(self, call: Call) -> None:
        """It stays pending, and must not pass for read."""
        coverage = self._run.coverage
        if call.id in self._run.done:
            return
        self._run.done.append(call.id)
        for window in call.windows:
            coverage.count(window.project, conversations=-1, characters=-window.size, pending=not window.has_more)
        unread = len({part.path for part in call.parts if part.is_new})
        coverage.files, coverage.pending_files = max(0, coverage.files - unread), coverage.pending_files + unread
        project = call.windows[0].project if call.windows else ""
        coverage.error(self._subject(call), "no model has read it", project)

    def _record(self, number: int, project_group: ProjectGroup, answered: list[Call], blamed: list[Call]) -> None:
        """The findings and the marks of what was read are one transaction."""
        run = self._run
        harvest = Harvest(run, {each.id: each for each in trials.running(self._workspace.profile)})
        for call in answered:
            harvest.take(call, run.reply(self._workspace.profile, call.id) or [])
        reports = self._reconciled(project_group, harvest.reports)
        with transaction.begin(self._workspace) as txn:
            run.check(self._workspace.profile)
            # Under `--global` this may be the first that sla hears of a project.
            for location in (
                each for id, each in project_group.locations.items() if id not in self._workspace.registry.projects
            ):
                remember.registered(txn, self._workspace.locate(location.root))
            marks = Progress.load(self._workspace.profile)
            self._note_trials(txn, marks, project_group, answered, harvest.outcomes)
            change = Change("", {"by": "improve"}, is_wide=len(project_group.locations) > 1)
            touched = reconcile.record(self._workspace.profile, change, project_group, reports)
            change.summary = f"improve: note {', '.join(each.name for each in touched)}"[:300]
            run.findings += [each.id for each in touched]
            run.done.append(f"record-{number}")
            self._advance(marks, project_group, answered, blamed)
            remember.commit(
                txn,
                project_group.store(self._workspace),
                change,
                [
                    run.stored(self._workspace.profile),
                    *[marks.stored(self._workspace.profile)] * (not run.request.audit),
                ],
            )

    def _reconciled(self, project_group: ProjectGroup, reports: list[WorkerReport]) -> list[WorkerReport]:
        if not reports:
            return []
        self._step("Matching the findings with the ledger.")
        try:
            return reconcile.Reconciler(self._run, project_group, self._snapshot.priorities, reports).reconcile(
                self._workspace
            )
        except ModelError as error:
            # A question that fails again and again must not hold up all later runs.
            if error.is_outage or self._run.attempts < 2:
                raise
            self._run.fail(f"The findings were recorded without being matched by a model. {error}")
            return reports

    def _note_trials(
        self,
        txn: Transaction,
        marks: Progress,
        project_group: ProjectGroup,
        calls: list[Call],
        outcomes: list[trials.TrialResult],
    ) -> None:
        running = trials.running(self._workspace.profile)
        marks.trials = {each.id: marks.trials.get(each.id, []) for each in running}
        for proposal in running:
            windows = [window for call in calls if proposal.id in call.trials for window in call.windows]
            if later := [window.key for window in windows if trials.is_tested_by(proposal, window)]:
                marks.trials[proposal.id] = list(dict.fromkeys(marks.trials[proposal.id] + later))
                store = project_group.store(self._workspace, proposal.project)
                trials.note(txn, store, proposal, [each for each in outcomes if each.proposal == proposal.id])

    def _advance(self, marks: Progress, project_group: ProjectGroup, answered: list[Call], blamed: list[Call]) -> None:
        run = self._run
        for id, floor in self._snapshot.floors.items():
            if id in project_group.locations:
                marks.floors[id] = min(floor, marks.floors.get(id, floor))
        again, windows = marks.again.pop(run.request.key, {}), [each for call in answered for each in call.windows]
        for window in windows:
            for read in (marks.read, again):
                progress.add(read, window.key, [passage.mark for passage in window.passages])
        if run.request.looks_again and any(counts["pending"] for counts in run.coverage.projects.values()):
            marks.again = {**dict(list(marks.again.items())[-4:]), run.request.key: again}
        for part in (part for call in answered for part in call.parts if part.is_new):
            marks.note_part(part.key, part.mark, run.number)
        failed = {*marks.failed, *(window.key for call in blamed for window in call.windows)}
        marks.failed = sorted(failed - {window.key for window in windows})
