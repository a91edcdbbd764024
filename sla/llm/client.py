"""Every call to a model goes through here, so that one process calls at a time and each is paid for in the books."""

import os
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial

from sla.core import activity, lock, off, projects, purges
from sla.core.errors import BusyError, SlaError
from sla.llm.runner import ModelError, Reply, Runner
from sla.llm.usage import Backoff, Usage
from sla.runtime import paths

LOCK = "review.lock"
_is_held = False
# Threads may ask at once inside one `model_lock`. They take turns at the books.
_usage_mutex = threading.Lock()
_under_way: Counter[Runner] = Counter()
# By runner, the back-off entries as they were before a call that has not ended. None stands for none.
_before: dict[Runner, dict[str, Backoff | None]] = {}


def is_running() -> bool:
    try:
        with lock.held(0, LOCK) if os.path.exists(paths.home(LOCK)) else ExitStack():
            return False
    except SlaError as error:
        return isinstance(error, BusyError)


@contextmanager
def model_lock(on_wait: Callable[[], None] | None = None, patience: float = float("inf")) -> Iterator[None]:
    """Waits for another process's calls, which their deadlines bound. May be nested.

    Never enter this with the store's lock held: the other process needs that to finish.
    """
    global _is_held
    if off.is_own_call():
        raise SlaError(f"A review starts no other. Unset {off.OWN_CALL_VARIABLE} if this is not inside one.")
    if _is_held:
        yield
        return
    if on_wait and is_running():
        on_wait()
    with lock.held(patience, LOCK), purges.watching():
        _is_held = True
        try:
            yield
        except KeyboardInterrupt:
            _forgive()
            raise
        finally:
            _is_held = False


def _forgive() -> None:
    """Calls that the user has interrupted, in any thread, have not failed."""
    with _updating_usage() as usage_record:
        while _before:
            usage_record.backoff = {
                key: each for key, each in (usage_record.backoff | _before.popitem()[1]).items() if each
            }
            usage_record.store()


def may_ask_in_background(runner: Runner, characters: int = 0) -> bool:
    """Whether the back-off and the daily cap allow a call that no person has asked for."""
    usage_record = Usage.load()
    return not usage_record.paused_until(runner) and usage_record.allows(characters)


def ask(
    runner: Runner,
    prompt: str,
    folder: str,
    *,
    purpose: str = "review",
    in_background: bool = False,
    environment: Mapping[str, str] | None = None,
) -> Reply:
    """An `unasked` call counts toward the daily cap. The report sums up the calls by `purpose`."""
    note = partial(activity.add, "call", projects.locate(folder).register().id, purpose=purpose)
    with model_lock():
        purges.check()
        with _updating_usage() as usage_record:
            # Calls that fail together are one failure to the back-off.
            if not _under_way[runner]:
                old = dict(usage_record.backoff)
                usage_record.begin(runner)
                _before[runner] = {
                    key: old.get(key) for key, each in usage_record.backoff.items() if each != old.get(key)
                }
            usage_record.spend(in_background=in_background, calls=1, characters=len(prompt))
            _under_way[runner] += 1
        try:
            reply = runner.ask(prompt, folder, environment)
        except ModelError as error:
            with _updating_usage() as usage_record:
                usage_record.spend(in_background=in_background, tokens_in=error.tokens_in, tokens_out=error.tokens_out)
                note(tokens_in=error.tokens_in, tokens_out=error.tokens_out, failed=True)
                _before.pop(runner, None)
                usage_record.fail(runner, str(error))
            raise
        except KeyboardInterrupt:
            note(failed=True)
            _forgive()
            raise
        finally:
            with _usage_mutex:
                _under_way[runner] -= 1
        with _updating_usage() as usage_record:
            _before.pop(runner, None)
            usage_record.answered(runner, reply.model)
            usage_record.spend(in_background=in_background, tokens_in=reply.tokens_in, tokens_out=reply.tokens_out)
            note(tokens_in=reply.tokens_in, tokens_out=reply.tokens_out, estimated=reply.estimated)
        purges.check()
        return reply


@contextmanager
def _updating_usage() -> Iterator[Usage]:
    with _usage_mutex:
        yield Usage.load()
