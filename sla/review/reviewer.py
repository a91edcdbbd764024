"""Reviews one batch: reads around it, asks the model, and applies the reply."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from sla.agents.history.index import History
from sla.core import activity, config, error_log, purges, transaction
from sla.core.projects import Location
from sla.learn import remember
from sla.learn.pending import Mark
from sla.llm import client
from sla.llm.runner import ModelError, Runner
from sla.llm.usage import Usage
from sla.review import excerpts, held, operations, prompt, saved
from sla.review.batches import Batch
from sla.review.case import Case, Result
from sla.review.excerpts import Excerpt
from sla.review.held import Held
from sla.review.snapshot import Snapshot
from sla.store.store import Store


@dataclass
class Job:
    batch: Batch
    location: Location
    excerpt: Excerpt
    prompt: str
    snapshot: Snapshot
    marks: list[Mark]
    held: list[Held]


@dataclass
class BatchResult:
    batch: Batch
    results: list[Result] = field(default_factory=list)
    error: str = ""


def prepare(batch: Batch, history: History | None) -> Job | None:
    """None if the batch is not to be reviewed now. One that never will be leaves the queue's waiting part."""
    location = batch.location()
    if not location:
        batch.discard()  # The transcript keeps them, for `sla review --history` after another init.
    if not location or location.is_paused:
        return None
    excerpt, marks = excerpts.read(batch, history), held.marks_of(batch)
    for each in excerpt.exchanges if batch.is_queued else ():
        if each.is_scripted and not each.turn.get("scripted"):
            activity.note_turn(each.turn, scripted=True)
    if not config.get("review.headless"):
        excerpt.exchanges = [each for each in excerpt.exchanges if not each.is_scripted]
    if not excerpt.exchanges:
        if marks:
            with transaction.begin() as txn:
                held.hand_over(txn, location, marks)
        batch.close(as_scripted=True)
        return None
    store = Store(location)
    snapshot = Snapshot.of(store)
    to_judge = held.to_judge(store, marks, excerpt.exchanges)
    text = prompt.render(store, excerpt.exchanges, saved.during(store, excerpt.exchanges), to_judge, history)
    return Job(batch, location, excerpt, text, snapshot, marks, to_judge)


def review(
    job: Job, runner: Runner, *, in_background: bool, environment: Mapping[str, str] | None = None
) -> BatchResult:
    """The turns stay in the queue until their lessons are stored."""
    batch = job.batch
    with transaction.begin() as txn:
        batch.note_failures(txn, batch.failures + 1)  # Beforehand, since a kill leaves no time for it.
    try:
        reply = client.ask(runner, job.prompt, job.location.root, in_background=in_background, environment=environment)
        results = _apply(job, reply.operations)
    except ModelError as error:
        # If others have got through since its last try, it is no outage that stops this one.
        if error.is_outage and not 0 < batch.tried < Usage.load().last_success.get("seconds", 0):
            with transaction.begin() as txn:
                batch.note_failures(txn, batch.failures)
        return failed(batch, str(error))
    except (KeyboardInterrupt, purges.PurgedError):
        with transaction.begin() as txn:
            batch.note_failures(txn, batch.failures)
        raise
    login = runner.login(job.location.root, environment)
    Usage.load().succeed(runner, turns=len(batch.turns), seconds=time.time(), login=login, estimated=reply.estimated)
    return BatchResult(batch, results)


def failed(batch: Batch, message: str) -> BatchResult:
    error_log.record(f"{batch.agent} {batch.conversation}", message, "review")
    return BatchResult(batch, error=message)


def _apply(job: Job, given: list[object]) -> list[Result]:
    with transaction.begin() as txn:
        purges.check()
        # While the model was reading, the user may have paused, or uninstalled.
        location, remaining = job.batch.location(), job.batch.remaining()
        if location and location.is_paused:
            job.batch.note_failures(txn, job.batch.failures)
            return []
        excerpt = Excerpt([each for each in job.excerpt.exchanges if each.turn in remaining])
        results = []
        if location and excerpt.exchanges:
            case = Case(txn, Store(remember.registered(txn, location)), excerpt, job.snapshot, job.held)
            results = operations.apply(case, given)
        held.hand_over(txn, location or job.location, job.marks)
        job.batch.close()
    return results
