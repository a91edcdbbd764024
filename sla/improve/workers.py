"""Sends the workers' prompts to the model, several at a time."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Iterator

from sla.core import off
from sla.core.errors import SlaError
from sla.core.workspace import Workspace
from sla.improve import project_groups
from sla.improve.reports import WorkerTask
from sla.improve.runs import ImproveRun
from sla.improve.snapshots import RunSnapshot, WorkerCall
from sla.llm.errors import ModelError
from sla.llm.runner import Runner

_Finished = queue.SimpleQueue[tuple[WorkerCall, Exception | None]]


def permitted_locations(workspace: Workspace, call: WorkerCall, snapshot: RunSnapshot) -> project_groups.Locations:
    """Returns the call's projects. Raises `SlaError` if the user has since stopped learning from any of its text."""
    projects = call.projects or snapshot.groups[call.group]
    locations = project_groups.still_readable(workspace, {id: snapshot.roots[id] for id in projects})
    stopped = SlaError("Learning from it was stopped while the run was under way.")
    if not locations or any(id not in locations for id in call.projects):
        raise stopped
    for window in call.windows:
        is_off = off.is_silenced(workspace.profile, window.conversation)
        if is_off or window.agent not in locations[window.project].agents:
            raise stopped
    return locations


def ask_in_parallel(
    workspace: Workspace, run: ImproveRun, snapshot: RunSnapshot, calls: list[WorkerCall], threads: int
) -> Iterator[tuple[WorkerCall, SlaError | None]]:
    """Yields each call as it ends, with its error if it failed. Call this inside `client.model_lock`."""
    waiting = deque(calls)
    finished = _Finished()
    outages: dict[Runner, ModelError] = {}

    def ask(call: WorkerCall) -> None:
        locations = permitted_locations(workspace, call, snapshot)
        runner = project_groups.runner_for(workspace, locations.values(), call.agent)
        if runner in outages:
            raise outages[runner]
        try:
            WorkerTask(run, locations[call.project or min(locations)], call).ask(runner)
        except ModelError as error:
            if error.is_outage:
                outages[runner] = error
            raise

    for _ in range(min(threads, len(calls))):
        # Ctrl-C would wait for the threads of a ThreadPoolExecutor, but not for daemons. Each call's watchdog then ends
        # its program.
        threading.Thread(target=_work, args=(ask, waiting, finished), daemon=True).start()
    try:
        for _ in calls:
            call, error = finished.get()
            if not isinstance(error, SlaError | None):
                raise error
            yield call, error
    finally:
        waiting.clear()


def _work(ask: Callable[[WorkerCall], None], waiting: deque[WorkerCall], finished: _Finished) -> None:
    while True:
        try:
            call = waiting.popleft()
        except IndexError:
            return
        try:
            ask(call)
        except Exception as error:
            finished.put((call, error))
        else:
            finished.put((call, None))
