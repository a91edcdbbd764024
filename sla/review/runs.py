"""The three ways in which batches come to be reviewed: when they are due, on request, and from the history."""

import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from sla import agents
from sla.agents.history.index import History
from sla.core import config, error_log, lock, profiles, projects, purges, transaction, turns
from sla.core.errors import BusyError, SlaError
from sla.core.projects import Location, Registry
from sla.learn import skill_candidates
from sla.llm import client, logins
from sla.llm.runner import Runner, choose
from sla.llm.usage import Usage
from sla.review import batches, held, reviewer, transcripts
from sla.review.batches import Batch
from sla.review.reviewer import BatchResult, Job
from sla.review.snapshot import Snapshot
from sla.runtime import files, paths
from sla.skills import usage

# A reviewed turn is known as such for this long, so an older one could be reviewed twice.
MAX_HISTORY_DAYS = turns.KEEP_SECONDS // 86_400
# A transcript can be written a while after the words were typed.
_LATE_SECONDS = 86_400
# How long a review waits for that of another profile.
_QUEUE_SECONDS = 3_600

Warn = Callable[[str], None]


@contextmanager
def indexed(warn: Warn) -> Iterator[History | None]:
    """The history, up to date. Without it, the queue alone is reviewed."""
    with ExitStack() as stack:
        try:
            history = stack.enter_context(History())
            for problem in history.update():
                warn(f"{paths.tilde(problem.path)} was not read: {problem.reason}")
            usage.record(history)
        except (SlaError, OSError, sqlite3.Error) as error:
            warn(f"The transcripts were not read: {error}")
            yield None
        else:
            yield history


def _trim_queue() -> None:
    if not config.get("review.headless"):
        batches.leave_out_scripted()
    held.requeue()
    # With the review off, nothing else would ever shorten the queue.
    if dropped := turns.expire(waiting_too=not config.get("review.enabled")):
        usage_record = Usage.load()
        usage_record.dropped_turns += dropped
        usage_record.store()


def _adopt(history: History | None) -> None:
    if history:
        usage_record, now = Usage.load(), int(time.time())
        since = max(min(usage_record.adopted_until, now) - _LATE_SECONDS, now - turns.KEEP_SECONDS + _LATE_SECONDS)
        transcripts.adopt(history, since, scripted_too=bool(config.get("review.headless")))
        usage_record.adopted_until = now
        usage_record.store()


def _attempt(batch: Batch, step: Callable[[Batch], BatchResult | None]) -> BatchResult | None:
    """Whatever goes wrong with one batch, the others get their turn."""
    try:
        return step(batch)
    except purges.PurgedError:
        raise
    except SlaError as error:
        message = str(error)
    except Exception as error:
        with transaction.begin() as txn:
            batch.note_failures(txn, batch.failures + 1)
        error_log.record("review", error)
        message = f"A batch could not be reviewed ({type(error).__name__}). {paths.tilde(error_log.path())} says more."
    Usage.load().fail(None, message)
    return reviewer.failed(batch, message)


@purges.restarting
def when_due(agent: str, folder: str) -> None:
    """What a hook of this agent starts. It gives way to a running review, which then sees the new turns itself."""
    starter, seen = (projects.locate(folder).register().id, agent), set[str]()
    while True:
        try:
            with _in_turn():
                files.replace(paths.home("looked"), b"")
                _review_due(starter, seen)
        except BusyError:
            return
        if seen.issuperset(turns.turn_files(states=[turns.DUE])):
            return


@contextmanager
def _in_turn() -> Iterator[None]:
    """Another profile's review will not see these turns, so one process for each profile waits for it."""
    if profiles.are_several():
        with lock.held(0, f"review-{paths.profile_name()}.lock"), client.model_lock(patience=_QUEUE_SECONDS):
            yield
    else:
        # `sla status` takes the lock for an instant, to see whether a review runs.
        with client.model_lock(patience=0.2):
            yield


def _review_due(starter: tuple[str, str], seen: set[str]) -> None:
    _trim_queue()
    seen.update(turns.turn_files(states=[turns.DUE]))
    if not config.get("review.enabled"):
        return
    with indexed(lambda message: error_log.record("history", message, "review")) as history:
        _adopt(history)
        for batch in batches.waiting([turns.DUE]):
            seen.update(turns.path_of(turn, turns.DUE) for turn in batch.turns)
            _attempt(batch, lambda batch: _review_in_background(batch, starter, history))
        if (
            (location := Registry().location_of(starter[0]))
            and starter[1] in location.agents
            and not location.is_paused
        ):
            _draft_in_background(location, choose(starter[1]), history, os.environ)


def _review_in_background(batch: Batch, starter: tuple[str, str], history: History | None) -> BatchResult | None:
    runner = choose(batch.agent)
    environment = _environment_for(batch, runner, starter)
    if environment is None or not (config.get("review.enabled") and client.may_ask_in_background(runner)):
        return None
    job = reviewer.prepare(batch, history)
    if not (job and client.may_ask_in_background(runner, len(job.prompt))):
        return None
    report = reviewer.review(job, runner, in_background=True, environment=environment)
    if report.results:
        _draft_in_background(job.location, runner, history, environment)
    return report


def _draft_in_background(
    location: Location, runner: Runner, history: History | None, environment: Mapping[str, str]
) -> None:
    for observation in skill_candidates.due_for_draft(location, history):
        if client.may_ask_in_background(runner):
            skill_candidates.draft_skill(location, observation, runner, in_background=True, environment=environment)


def _environment_for(batch: Batch, runner: Runner, starter: tuple[str, str]) -> dict[str, str] | None:
    """None if the batch has to wait for its own login."""
    if runner.is_named or starter == (batch.project, batch.agent):
        return dict(os.environ)
    marks = logins.noted(turns.prefix(batch.project, batch.agent, batch.conversation or "-"))
    if marks is None and agents.login_marks(batch.agent):
        return None
    return logins.environment_with(batch.agent, marks or {})


def waiting(history: History | None) -> list[Batch]:
    """Every batch that waits or was set aside. Call this and the rest inside `asking.alone`."""
    _adopt(history)
    _trim_queue()
    return batches.waiting([*turns.WAITING, *[turns.SCRIPTED] * bool(config.get("review.headless"))])


def drafts(history: History | None) -> list[skill_candidates.Drafted]:
    """For every workflow that has come up often enough, in any project."""
    locations = filter(None, map(Registry().location_of, Registry().projects))
    active = [location for location in locations if location.agents and not location.is_paused]
    return [each for location in active for each in skill_candidates.draft_all(location, history, use_model=True)]


def past(history: History, days: int, project: str) -> list[Job]:
    """What people typed in these last days that has never been queued: oldest first, but what has failed last."""
    unqueued = transcripts.unqueued(history, time.time() - days * 86_400, project)
    found = [batch for _, missed in unqueued for batch in batches.cut(missed, is_queued=False)]
    failed = Usage.load().failed_history
    found.sort(key=lambda batch: (failed.index(batch.id) if batch.id in failed else -1, batch.start))
    jobs = (reviewer.prepare(batch, history) for batch in found)
    # Each is prepared again when its turn comes, and a snapshot of a large memory for each would add up.
    return [replace(job, snapshot=Snapshot()) for job in jobs if job]


def on_request(batch: Batch, history: History | None) -> BatchResult | None:
    """Whatever the back-off or the cap. None if the batch is not one to review."""

    def step(batch: Batch) -> BatchResult | None:
        job = reviewer.prepare(batch, history)
        return reviewer.review(job, choose(batch.agent), in_background=False) if job else None

    report = _attempt(batch, step)
    if report and report.error and not batch.is_queued:
        usage_record = Usage.load()
        usage_record.failed_history = [*(id for id in usage_record.failed_history[-500:] if id != batch.id), batch.id]
        usage_record.store()
    return report
