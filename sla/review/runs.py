"""The three ways in which batches come to be reviewed: when they are due, on request, and from the history."""

import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from sla import agents
from sla.core import config, faults, files, ids, lock, off, paths, projects, turns
from sla.core.errors import BusyError, SlaError
from sla.history.index import History
from sla.model.runner import Runner, choose
from sla.review import batches, reviewer, transcripts
from sla.review.batches import Batch
from sla.review.books import Books
from sla.review.reviewer import Job, Report

LOCK = "review.lock"
# A reviewed turn is known as such for this long, so an older one could be reviewed twice.
MAX_HISTORY_DAYS = turns.KEEP_SECONDS // 86_400
# A transcript can be written a while after the words were typed.
_LATE_SECONDS = 86_400

Warn = Callable[[str], None]


def is_running() -> bool:
    try:
        with lock.held(0, LOCK) if os.path.exists(paths.home(LOCK)) else ExitStack():
            return False
    except SlaError as error:
        return isinstance(error, BusyError)


@contextmanager
def alone(on_wait: Callable[[], None]) -> Iterator[None]:
    """Waits for a running review, which its deadlines bound."""
    if off.is_own_call():
        raise SlaError(f"A review starts no other. Unset {off.OWN_CALL_VARIABLE} if this is not inside one.")
    if is_running():
        on_wait()
    with lock.held(float("inf"), LOCK):
        yield


@contextmanager
def indexed(warn: Warn) -> Iterator[History | None]:
    """The history, up to date. Without it, the queue alone is reviewed."""
    with ExitStack() as stack:
        try:
            history = stack.enter_context(History())
            for problem in history.update():
                warn(f"{paths.tilde(problem.path)} was not read: {problem.reason}")
        except (SlaError, OSError, sqlite3.Error) as error:
            warn(f"The transcripts were not read: {error}")
            yield None
        else:
            yield history


def trim_queue(books: Books) -> None:
    if dropped := turns.expire():
        books.dropped_turns += dropped
        books.store()


def _adopt(history: History | None, books: Books) -> None:
    if history:
        now = int(time.time())
        since = max(min(books.adopted_until, now) - _LATE_SECONDS, now - turns.KEEP_SECONDS + _LATE_SECONDS)
        transcripts.adopt(history, since, scripted_too=bool(config.get("review.headless")))
        books.adopted_until = now
        books.store()


def _attempt(batch: Batch, books: Books, step: Callable[[Batch], Report | None]) -> Report | None:
    """Whatever goes wrong with one batch, the others get their turn."""
    try:
        return step(batch)
    except SlaError as error:
        return reviewer.failed(batch, None, books, str(error))
    except Exception as error:
        batch.note_failures(batch.failures + 1)
        faults.record("review", error)
        return reviewer.failed(batch, None, books, f"A batch could not be reviewed: {type(error).__name__}.")


def when_due(agent: str, folder: str) -> None:
    """What a hook of this agent starts. It gives way to a running review, which then sees the new turns itself."""
    place, seen = projects.locate(folder), set[str]()
    starter = (place.register().id, agent)
    while True:
        try:
            # `sla status` takes the lock for an instant, to see whether a review runs.
            with lock.held(0.2, LOCK):
                files.replace(paths.home("looked"), b"")
                _review_due(starter, seen)
        except BusyError:
            return
        if seen.issuperset(turns.turn_files(states=[turns.DUE])):
            return


def _review_due(starter: tuple[str, str], seen: set[str]) -> None:
    books = Books.load()
    trim_queue(books)
    seen.update(turns.turn_files(states=[turns.DUE]))
    if not config.get("review.enabled"):
        return
    with indexed(lambda message: faults.record("history", message, "review")) as history:
        _adopt(history, books)
        for batch in batches.waiting([turns.DUE]):
            seen.update(turns.path_of(turn, turns.DUE) for turn in batch.turns)
            _attempt(batch, books, lambda batch: _review_unasked(batch, starter, history, books))


def _review_unasked(batch: Batch, starter: tuple[str, str], history: History | None, books: Books) -> Report | None:
    runner = choose(batch.agent)
    environment = _environment_for(batch, runner, starter)
    if not config.get("review.enabled") or environment is None or books.paused_until(runner) or not books.allows():
        return None
    job = reviewer.prepare(batch, history)
    if not (job and books.allows(len(job.prompt))):
        return None
    return reviewer.review(job, runner, books, unasked=True, environment=environment)


def _environment_for(batch: Batch, runner: Runner, starter: tuple[str, str]) -> dict[str, str] | None:
    """One project's key or gateway must neither pay for another's turns nor see them. None if these have to wait."""
    marks = batch.turns[-1].get("login")
    if runner.is_named or starter == (batch.project, batch.agent) or not isinstance(marks, dict):
        return dict(os.environ)
    if any(ids.digest(os.environ.get(name, "")) != mark for name, mark in marks.items()):
        return None
    foreign = set(agents.dialect(batch.agent).LOGIN_VARIABLES) - marks.keys()
    return {name: value for name, value in os.environ.items() if name not in foreign}


def waiting(history: History | None) -> list[Batch]:
    """Every batch that waits or was set aside. Call this and the rest inside `alone`."""
    books = Books.load()
    _adopt(history, books)
    trim_queue(books)
    return batches.waiting([*turns.WAITING, *[turns.SCRIPTED] * bool(config.get("review.headless"))])


def past(history: History, days: int, project: str) -> list[Job]:
    """What people typed in these last days that has never been queued, oldest first."""
    unqueued = transcripts.unqueued(history, time.time() - days * 86_400, project)
    found = [batch for _, missed in unqueued for batch in batches.cut(missed, is_queued=False)]
    jobs = (reviewer.prepare(batch, history) for batch in sorted(found, key=lambda batch: batch.start))
    return [job for job in jobs if job]


def on_request(batch: Batch, history: History | None) -> Report | None:
    """Whatever the back-off or the cap. None if the batch is not one to review."""
    books = Books.load()

    def step(batch: Batch) -> Report | None:
        job = reviewer.prepare(batch, history)
        return reviewer.review(job, choose(batch.agent), books, unasked=False) if job else None

    return _attempt(batch, books, step)
