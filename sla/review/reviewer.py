"""Reviews one batch: reads around it, asks the model, and applies the reply."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field

from sla.core import config, faults, transaction
from sla.core.errors import SlaError
from sla.core.projects import Place
from sla.history.index import History
from sla.learn import remember
from sla.memory.store import Memory
from sla.model.runner import ModelError, Runner
from sla.review import excerpts, operations, prompt, saved
from sla.review.batches import Batch
from sla.review.books import Books
from sla.review.excerpts import Excerpt
from sla.review.operations import Result


@dataclass
class Job:
    batch: Batch
    place: Place
    excerpt: Excerpt
    prompt: str


@dataclass
class Report:
    batch: Batch
    results: list[Result] = field(default_factory=list)
    error: str = ""


def prepare(batch: Batch, history: History | None) -> Job | None:
    """None if the batch is not to be reviewed now. One that never will be leaves the queue's waiting part."""
    place = batch.place()
    if not place:
        batch.close()
    if not place or place.is_paused:
        return None
    excerpt = excerpts.read(batch, history)
    if excerpt.is_scripted and not config.get("review.headless"):
        batch.close(as_scripted=True)
        return None
    memory = Memory(place)
    return Job(
        batch,
        place,
        excerpt,
        prompt.render(memory, excerpt.exchanges, saved.during(memory, excerpt.exchanges), history),
    )


def review(
    job: Job, runner: Runner, books: Books, *, unasked: bool, environment: Mapping[str, str] = os.environ
) -> Report:
    """Call this with the review lock held. The turns stay in the queue until their lessons are stored."""
    batch = job.batch
    books.begin(runner)
    books.spend(unasked=unasked, calls=1, characters=len(job.prompt))
    batch.note_failures(batch.failures + 1)
    try:
        reply = runner.ask(job.prompt, job.place.root, environment)
    except ModelError as error:
        books.spend(unasked=unasked, tokens_in=error.tokens_in, tokens_out=error.tokens_out)
        if error.is_outage:
            batch.note_failures(batch.failures)
        return failed(batch, runner, books, str(error))
    except KeyboardInterrupt:
        batch.note_failures(batch.failures)
        books.troubles.clear()
        books.store()
        raise
    books.spend(unasked=unasked, tokens_in=reply.tokens_in, tokens_out=reply.tokens_out)
    try:
        results = _apply(job, reply.operations)
    except (SlaError, OSError) as error:
        return failed(batch, runner, books, str(error))
    login = runner.login(job.place.root, environment)
    books.succeed(runner, turns=len(batch.turns), reviewer=runner.name, login=login, estimated=reply.estimated)
    return Report(batch, results)


def failed(batch: Batch, runner: Runner | None, books: Books, message: str) -> Report:
    books.fail(runner, message)
    faults.record(f"{batch.agent} {batch.conversation}", message, "review")
    return Report(batch, error=message)


def _apply(job: Job, given: list[object]) -> list[Result]:
    with transaction.locked():
        # While the model was reading, the user may have purged a turn, paused, or uninstalled.
        place, remaining = job.batch.place(), job.batch.remaining()
        if place and place.is_paused:
            job.batch.note_failures(job.batch.failures)
            return []
        excerpt = Excerpt([each for each in job.excerpt.exchanges if each.turn in remaining], job.excerpt.is_scripted)
        results = operations.apply(Memory(remember.registered(place)), excerpt, given) if place and remaining else []
        job.batch.close()
    return results
