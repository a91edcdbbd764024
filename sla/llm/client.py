"""Makes a call to a model and records its cost. A lock lets only one process make calls at a time."""

import os
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from sla.core import lock, off, purges
from sla.core.errors import BusyError, SlaError
from sla.core.projects import Location
from sla.core.workspace import Workspace
from sla.llm.errors import ModelError
from sla.llm.runner import Reply, Runner
from sla.llm.usage import Backoff, Usage
from sla.runtime import activity, paths
from sla.runtime.paths import Profile

LOCK = "review.lock"
# Several threads may make calls inside one `model_lock`, so a mutex guards the usage file and the two tables below.
_usage_mutex = threading.Lock()
_calls_in_progress: Counter[Runner] = Counter()
# Each runner's back-off from before its calls in progress began, so that Ctrl-C can restore it.
_earlier_backoff: dict[Runner, Backoff | None] = {}


def is_running() -> bool:
    """Whether some process holds the model lock."""
    if not os.path.exists(paths.home(LOCK)):
        return False
    try:
        with lock.held(0, LOCK):
            return False
    except SlaError as error:
        return isinstance(error, BusyError)


@contextmanager
def model_lock(
    workspace: Workspace, on_wait: Callable[[], None] | None = None, timeout: float = float("inf")
) -> Iterator[None]:
    """Takes the lock for calling a model, after waiting for another process's calls. May be nested.

    Never enter this with the store's lock held, because the other process needs that lock to finish.
    """
    if off.is_own_call():
        raise SlaError(f"A review starts no other. Unset {off.OWN_CALL_VARIABLE} if this is not inside one.")
    if workspace.job.holds_model_lock:
        yield
        return
    if on_wait and is_running():
        on_wait()
    with lock.held(timeout, LOCK), purges.watching(workspace):
        workspace.job.holds_model_lock = True
        try:
            yield
        except KeyboardInterrupt:
            _restore_backoff(workspace.profile)
            raise
        finally:
            workspace.job.holds_model_lock = False


def may_ask_in_background(workspace: Workspace, runner: Runner, characters: int = 0) -> bool:
    """Whether the back-off and the daily cap allow a call that the user has not asked for."""
    usage = Usage.load(workspace.profile)
    return not usage.paused_until(runner) and usage.is_within_cap(workspace, characters)


def ask(
    location: Location,
    runner: Runner,
    prompt: str,
    *,
    purpose: str,
    in_background: bool,
    environment: Mapping[str, str] | None,
) -> Reply:
    """Calls the model, and updates the usage file and the activity log. Background calls count toward the daily cap."""
    profile = location.profile
    project = location.workspace.locate(location.root).register().id
    log_call = partial(activity.add, profile, "call", project, purpose=purpose)
    with model_lock(location.workspace):
        purges.check(location.workspace)
        with _locked_usage(profile) as usage:
            # Calls that are in progress together count as one failure toward the back-off.
            if not _calls_in_progress[runner]:
                _earlier_backoff[runner] = usage.backoff_of(runner)
                usage.begin_call(runner)
            usage.spend(profile, in_background=in_background, calls=1, characters=len(prompt))
            _calls_in_progress[runner] += 1

        try:
            reply = runner.ask(location.workspace, prompt, location.root, environment)
        except ModelError as error:
            with _locked_usage(profile) as usage:
                usage.spend(
                    profile, in_background=in_background, tokens_in=error.tokens_in, tokens_out=error.tokens_out
                )
                log_call(tokens_in=error.tokens_in, tokens_out=error.tokens_out, failed=True)
                _earlier_backoff.pop(runner, None)
                usage.record_error(profile, runner, str(error))
            raise
        except KeyboardInterrupt:
            log_call(failed=True)
            _restore_backoff(profile)
            raise
        finally:
            with _usage_mutex:
                _calls_in_progress[runner] -= 1

        with _locked_usage(profile) as usage:
            _earlier_backoff.pop(runner, None)
            usage.record_answer(runner, reply.model)
            usage.spend(profile, in_background=in_background, tokens_in=reply.tokens_in, tokens_out=reply.tokens_out)
            log_call(tokens_in=reply.tokens_in, tokens_out=reply.tokens_out, estimated=reply.estimated)
        purges.check(location.workspace)
        return reply


def _restore_backoff(profile: Profile) -> None:
    """Keeps the calls that the user has interrupted, in any thread, from counting as failures."""
    with _locked_usage(profile) as usage:
        while _earlier_backoff:
            runner, backoff = _earlier_backoff.popitem()
            usage.set_backoff(runner, backoff)
            usage.store(profile)


@contextmanager
def _locked_usage(profile: Profile) -> Iterator[Usage]:
    with _usage_mutex:
        yield Usage.load(profile)
