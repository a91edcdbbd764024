"""Puts a run's prompts to the model, each at most once, and the workers' several at a time."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Iterator

from sla.core import off
from sla.core.errors import SlaError
from sla.core.screen import clean
from sla.core.workspace import Workspace
from sla.improve import project_groups
from sla.improve.runs import ImproveRun
from sla.improve.snapshots import Call, Snapshot
from sla.llm import client
from sla.llm.errors import ModelError
from sla.llm.runner import Runner

MAX_OPERATIONS = 200
_counting = threading.Lock()


def ask(workspace: Workspace, run: ImproveRun, name: str, runner: Runner, prompt: str, folder: str) -> list[object]:
    """`name` stands for the same question when the run is resumed."""
    if (operations := run.reply(workspace.profile, name)) is None:
        run.check(workspace.profile)
        try:
            reply = client.ask(
                workspace.locate(folder), runner, prompt, purpose="improve", in_background=False, environment=None
            )
        finally:
            with _counting:
                run.calls += 1
        operations = [_cleaned(each) for each in reply.operations[:MAX_OPERATIONS]]
        run.keep(workspace.profile, name, operations)
    return operations


def _cleaned(value: object, depth: int = 5) -> object:
    """Redacted before it is stored, and no deeper than any operation is."""
    if isinstance(value, dict):
        return {clean(key): _cleaned(each, depth - 1) for key, each in value.items() if depth}
    if isinstance(value, list):
        return [_cleaned(each, depth - 1) for each in value[:MAX_OPERATIONS] if depth]
    return clean(value) if isinstance(value, str) else value


def permitted(workspace: Workspace, call: Call, snapshot: Snapshot) -> project_groups.Locations:
    """The user may have paused a project, or taken it or an agent out, since the run began."""
    project_group = snapshot.circles[call.circle]
    locations = project_groups.reopened(workspace, {id: snapshot.roots[id] for id in call.projects or project_group})
    is_withdrawn = not locations or any(id not in locations for id in call.projects)
    if is_withdrawn or any(
        off.is_silenced(workspace.profile, each.conversation) or each.agent not in locations[each.project].agents
        for each in call.windows
    ):
        raise SlaError("Learning from it was stopped while the run was under way.")
    return locations


def by_workers(
    workspace: Workspace, run: ImproveRun, snapshot: Snapshot, calls: list[Call], workers: int
) -> Iterator[tuple[Call, SlaError | None]]:
    """Each call as it ends, with its error. Call this inside `asking.alone`."""
    waiting = deque(calls)
    ended: queue.SimpleQueue[tuple[Call, BaseException | None]] = queue.SimpleQueue()
    outages: dict[Runner, ModelError] = {}

    def put(call: Call) -> None:
        locations = permitted(workspace, call, snapshot)
        runner = project_groups.runner_for(workspace, locations.values(), call.windows[0].agent if call.windows else "")
        if runner in outages:
            raise outages[runner]
        try:
            ask(
                workspace,
                run,
                call.id,
                runner,
                call.prompt,
                locations[call.windows[0].project if call.windows else min(locations)].root,
            )
        except ModelError as error:
            outages.update({runner: error} if error.is_outage else {})
            raise

    for _ in range(min(workers, len(calls))):
        # A daemon, so that Ctrl-C need not wait for it. Each call's watchdog then ends its program.
        threading.Thread(target=_work, args=(put, waiting, ended), daemon=True).start()
    try:
        for _ in calls:
            call, error = ended.get()
            if not isinstance(error, SlaError | None):
                raise error
            yield call, error
    finally:
        waiting.clear()


def _work(
    put: Callable[[Call], None],
    waiting: deque[Call],
    ended: "queue.SimpleQueue[tuple[Call, BaseException | None]]",
) -> None:
    while True:
        try:
            call = waiting.popleft()
        except IndexError:
            return
        try:
            put(call)
        except Exception as error:
            ended.put((call, error))
        else:
            ended.put((call, None))
