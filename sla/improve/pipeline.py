"""Takes a run from its snapshot to its proposals. If the process is killed, the run resumes at the same step."""

from collections.abc import Callable

from sla.core import purges, transaction
from sla.core.errors import SlaError
from sla.core.transaction import Transaction
from sla.core.wording import plural
from sla.core.workspace import Workspace
from sla.improve import priorities, progress, project_groups, reconcile, runs, trials, workers
from sla.improve.planning import Planner
from sla.improve.prioritize import PrioritizeTask
from sla.improve.progress import Progress
from sla.improve.project_groups import ProjectGroup
from sla.improve.reconcile import ReconcileTask
from sla.improve.reports import WorkerReport, WorkerTask
from sla.improve.request import ImproveRequest, Limits
from sla.improve.runs import AlteredError, ImproveRun
from sla.improve.snapshots import WorkerCall
from sla.improve.trials import TrialResult
from sla.llm import client
from sla.llm.errors import ModelError
from sla.store import changes
from sla.store.changes import Change

# Besides the latest request for another look, the progress of this many earlier ones is kept.
_EARLIER_REQUESTS_KEPT = 4


@purges.restarting
def begin(workspace: Workspace, request: ImproveRequest) -> ImproveRun:
    """Returns this request's interrupted run, or else plans a new one. Call this inside `runs.run_lock`."""
    limits = Limits.load(workspace)
    runs.sweep(workspace.profile)
    interrupted = runs.unfinished(workspace.profile, request)
    if interrupted:
        return interrupted
    priorities.create(workspace)
    planner = Planner(workspace, request, limits)
    snapshot = planner.snapshot()
    with transaction.begin(workspace) as txn:
        purges.check(workspace)
        return ImproveRun.start(txn, workspace.profile, request, snapshot, planner.coverage, planner.names)


class Pipeline:
    """Asks the workers, and then records and prioritises the findings of each group of projects."""

    def __init__(self, workspace: Workspace, run: ImproveRun, on_step: Callable[[str], None]) -> None:
        self._workspace = workspace
        self._profile = workspace.profile
        self._run = run
        self._on_step = on_step
        # The ids of the calls whose failure may be due to their prompt.
        self._failed_calls: set[str] = set()

    def execute(self) -> None:
        """Call this inside `runs.run_lock`. Expected errors are added to the run's `errors`, and not raised."""
        run = self._run
        run.state = "running"
        run.errors = []
        run.attempts += 1
        run.store(self._profile)
        try:
            self._snapshot = run.snapshot(self._profile)
            with client.model_lock(self._workspace, lambda: self._step("Waiting for the review that is running.")):
                self._ask_workers()
                for number in range(len(self._snapshot.groups)):
                    self._record_findings(number)
                    self._prioritize(number)
            run.end(self._profile, "finished")
        except AlteredError as error:
            run.add_error(str(error))
            run.end(self._profile, "abandoned")
        except (SlaError, OSError) as error:
            # After a failed write, the run in memory may list steps as done that were not stored.
            run.reload(self._profile)
            run.state = "failed"
            run.add_error(f"{error} What was answered is kept, and the same command goes on from here.")
            run.store(self._profile)
        except Exception:
            # Resuming with the same replies would run into the same bug.
            run.add_error("The run met a fault in sla. `sla doctor` shows it.")
            run.end(self._profile, "abandoned")
            raise

    def _step(self, line: str) -> None:
        self._run.step = line
        self._run.store(self._profile)
        self._on_step(line)

    def _ask_workers(self) -> None:
        run = self._run
        calls = [call for call in self._snapshot.calls if f"record-{call.group}" not in run.done]
        waiting = [call for call in calls if run.reply(self._profile, call.id) is None]
        ended = len(calls) - len(waiting)
        if waiting:
            self._step(f"[{ended}/{len(calls)}] Reading.")
        threads = Limits.load(self._workspace).workers
        for call, error in workers.ask_in_parallel(self._workspace, run, self._snapshot, waiting, threads):
            ended += 1
            if error and not isinstance(error, AlteredError):
                run.add_error(f"Could not read {self._subject(call)}. {error}")
            if isinstance(error, ModelError) and not error.is_outage:
                self._failed_calls.add(call.id)
            verb = "Could not read" if error else "Read"
            self._step(f"[{ended}/{len(calls)}] {verb} {self._subject(call)}.")
        run.check(self._profile)

    def _subject(self, call: WorkerCall) -> str:
        if not call.windows:
            return "the setup"
        return f"{plural(len(call.windows), 'conversation')} of {self._run.names[call.project]}"

    def _group(self, number: int) -> ProjectGroup | None:
        """Returns the group's projects that may still be read, or None if there is none or no model for them."""
        roots = {id: self._snapshot.roots[id] for id in self._snapshot.groups[number]}
        locations = project_groups.still_readable(self._workspace, roots)
        if not locations:
            return None
        try:
            return ProjectGroup(locations, project_groups.runner_for(self._workspace, locations.values()))
        except SlaError as error:
            names = ", ".join(self._run.names[id] for id in locations)
            self._run.add_error(f"{names} could not be studied. {error}")
            return None

    def _calls_of(self, number: int) -> list[WorkerCall]:
        return [call for call in self._snapshot.calls if call.group == number]

    def _has_usable_reply(self, call: WorkerCall) -> bool:
        try:
            workers.permitted_locations(self._workspace, call, self._snapshot)
        except SlaError:
            return False
        return self._run.reply(self._profile, call.id) is not None

    def _record_findings(self, number: int) -> None:
        if f"record-{number}" in self._run.done:
            return
        group = self._group(number)
        answered = []
        for call in self._calls_of(number):
            if group and self._has_usable_reply(call):
                answered.append(call)
            else:
                self._count_as_pending(call)
        if not group:
            return

        reports = []
        outcomes = []
        for call in answered:
            reply = self._run.reply(self._profile, call.id) or []
            for result in WorkerTask(self._run, group.first, call).apply(reply):
                if isinstance(result, WorkerReport):
                    reports.append(result)
                elif isinstance(result, TrialResult):
                    outcomes.append(result)
        self._commit(number, group, answered, self._reconciled(group, reports), outcomes)

    def _count_as_pending(self, call: WorkerCall) -> None:
        """Corrects the run's coverage, which counted the call's text as read when the run was planned."""
        if call.id in self._run.done:
            return
        self._run.done.append(call.id)
        coverage = self._run.coverage
        for window in call.windows:
            coverage.count(window.project, conversations=-1, characters=-window.size, pending=not window.has_more)
        unread = len({part.path for part in call.parts if part.is_new})
        coverage.files = max(0, coverage.files - unread)
        coverage.pending_files += unread
        coverage.error(self._subject(call), "no model has read it", call.project)

    def _reconciled(self, group: ProjectGroup, reports: list[WorkerReport]) -> list[WorkerReport]:
        if not reports:
            return []
        self._step("Matching the findings with the ledger.")
        try:
            return ReconcileTask(self._run, group, self._snapshot.priorities, reports).reconcile()
        except ModelError as error:
            # If this prompt fails every time, it must not block all later runs.
            if error.is_outage or self._run.attempts < 2:
                raise
            self._run.add_error(f"The findings were recorded without being matched by a model. {error}")
            return reports

    def _commit(
        self,
        number: int,
        group: ProjectGroup,
        answered: list[WorkerCall],
        reports: list[WorkerReport],
        outcomes: list[TrialResult],
    ) -> None:
        """Stores the findings, the run's state and the record of what was read in one commit."""
        run = self._run
        with transaction.begin(self._workspace) as txn:
            run.check(self._profile)
            for id, location in group.locations.items():
                # After `sla init --global`, a project may not be in the registry yet.
                if id not in self._workspace.registry.projects:
                    txn.register_project(self._workspace.locate(location.root))
            marks = Progress.load(self._profile)
            self._record_trials(txn, marks, group, answered, outcomes)
            change = Change("", {"by": "improve"}, spans_projects=len(group.locations) > 1)
            touched = reconcile.record(change, group, reports)
            change.summary = f"improve: note {', '.join(each.name for each in touched)}"[:300]
            run.findings += [each.id for each in touched]
            run.done.append(f"record-{number}")
            change.bookkeeping.append(run.stored(self._profile))
            if not run.request.audit:
                self._mark_as_read(marks, number, group, answered)
                change.bookkeeping.append(marks.stored(self._profile))
            changes.commit(txn, group.store(), change)

    def _record_trials(
        self,
        txn: Transaction,
        marks: Progress,
        group: ProjectGroup,
        calls: list[WorkerCall],
        outcomes: list[TrialResult],
    ) -> None:
        running = trials.on_trial(self._profile)
        marks.trials = {each.id: marks.trials.get(each.id, []) for each in running}
        for proposal in running:
            windows = [window for call in calls if proposal.id in call.trials for window in call.windows]
            later = [window.key for window in windows if trials.is_tested_by(proposal, window)]
            if later:
                marks.trials[proposal.id] = list(dict.fromkeys(marks.trials[proposal.id] + later))
                own_outcomes = [each for each in outcomes if each.proposal == proposal.id]
                trials.record(txn, group.store(proposal.project), proposal, own_outcomes)

    def _mark_as_read(self, marks: Progress, number: int, group: ProjectGroup, answered: list[WorkerCall]) -> None:
        run = self._run
        for id, floor in self._snapshot.floors.items():
            if id in group.locations:
                marks.floors[id] = min(floor, marks.floors.get(id, floor))

        read_again = marks.again.pop(run.request.key, {})
        failed = set(marks.failed)
        for call in self._calls_of(number):
            if call.id in self._failed_calls:
                failed.update(window.key for window in call.windows)
        for call in answered:
            for window in call.windows:
                messages = [passage.mark for passage in window.passages]
                progress.add(marks.read, window.key, messages)
                progress.add(read_again, window.key, messages)
                failed.discard(window.key)
            for part in call.parts:
                if part.is_new:
                    marks.add_part(part.key, part.mark, run.number)
        marks.failed = sorted(failed)

        if run.request.reads_again and any(counts["pending"] for counts in run.coverage.projects.values()):
            marks.again = dict(list(marks.again.items())[-_EARLIER_REQUESTS_KEPT:])
            marks.again[run.request.key] = read_again

    def _prioritize(self, number: int) -> None:
        step = f"weigh-{number}"
        group = None if step in self._run.done else self._group(number)
        if not group:
            return
        tested = {id for call in self._calls_of(number) if self._has_usable_reply(call) for id in call.trials}
        task = PrioritizeTask(self._run, group, step, self._snapshot.priorities, tested)
        if not task.is_needed:
            return
        self._step("Prioritising.")
        try:
            task.prioritize()
        except ModelError as error:
            self._run.add_error(f"The findings are recorded, and the next run prioritises them. {error}")
