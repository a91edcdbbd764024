"""Decides when background work is due: a review, the sweep, a missed clean-up and a sync."""

from __future__ import annotations

import os
import time

from sla.core import error_log, off, turns
from sla.runtime import background, files, paths
from sla.runtime.paths import Profile

EVERY_TURNS = 5
IDLE_SECONDS = 1_800
RUNNING_SECONDS = 300
# A file's time can lag the clock by this much.
_CLOCK_TICK = 0.01
# Turns that no hook reported are found only by looking through the transcripts.
LOOK_EVERY_SECONDS = 3_600
SWEEP_EVERY_SECONDS = 86_400
# The run sets the real wait. This one holds if it cannot even begin.
CLEAN_UP_AGAIN_SECONDS = 6 * 3_600
SECONDS_BETWEEN_STARTS = 120
SECONDS_BETWEEN_CHANGES = 30


def sweep_is_due(profile: Profile) -> bool:
    return _is_older(profile, "swept", SWEEP_EVERY_SECONDS)


def _is_older(profile: Profile, stamp: str, seconds: int) -> bool:
    """Whether this long has passed since the stamp was made, or with no stamp yet, since sla was installed."""
    for path in (profile.working_path(stamp), paths.home("format")):
        if os.path.exists(path):
            # A stamp from the future would otherwise hold the chore off until then.
            return abs(time.time() - os.path.getmtime(path)) > seconds
    return False


def advance(profile: Profile, kind: str, project: str, agent: str, conversation: str = "", running: str = "") -> bool:
    """Marks the turns that this event makes due, and returns whether to start a review.

    `running` is the file of the turn that has just begun. A turn is reviewed only once the model has had its say.
    An agent's start also makes up for a weekly clean-up that was missed.
    """
    if os.environ.get(background.PROBE_VARIABLE):
        return False
    if kind in ("start", "resume") and not (off.is_off() or off.is_own_call()):
        _make_up_for_clean_up(profile)
    try:
        return _advance(profile, kind, turns.prefix(project, agent, conversation), running)
    except OSError as error:  # A full disk must not cost the model its context.
        error_log.record(profile, "scheduling a review", error)
        return False


def _make_up_for_clean_up(profile: Profile) -> None:
    """`sla.install.schedule.timing` keeps this file, and there is none while the schedule is off."""
    alarm, now = paths.home("schedule", "missed-after"), time.time()
    try:
        seconds = (files.read(alarm) or b"").strip()
        if seconds.isdigit() and int(seconds) <= now:
            files.replace(alarm, b"%d\n" % (now + CLEAN_UP_AGAIN_SECONDS))
            background.missed_clean_up(profile)
    except OSError as error:
        error_log.record(profile, "starting the weekly clean-up", error)


def _advance(profile: Profile, kind: str, own: str, running: str) -> bool:
    conversations: dict[str, list[str]] = {}
    for path in turns.turn_files(profile, states=[turns.OPEN]):
        if path != running:
            conversations.setdefault(_prefix_of(path), []).append(path)
    due = []
    for name, found in conversations.items():
        if _is_due(profile, kind, found, name.startswith(own), name == own):
            is_others = kind in ("start", "resume") and name != own
            due += _without_running_turn(profile, name, found) if is_others else found
            files.remove(_answered(profile, name))
        elif kind == "turn-end" and name == own:
            files.replace(_answered(profile, name), b"")
    turns.move(profile, due, turns.DUE)
    if due or kind not in ("start", "resume"):
        return bool(due)
    return bool(turns.turn_files(profile, states=[turns.DUE])) or _is_older(profile, "looked", LOOK_EVERY_SECONDS)


def _prefix_of(turn_file: str) -> str:
    return os.path.basename(turn_file).rsplit(".", 2)[0] + "."


def _is_due(profile: Profile, kind: str, found: list[str], may_be_own: bool, is_own: bool) -> bool:
    if kind in ("start", "resume"):
        # Nothing tells a closed terminal from an open one. A conversation that starts again was only compacted.
        return kind == "resume" or not is_own
    if may_be_own and (kind == "end" or len(found) >= EVERY_TURNS):
        return True
    # A held save takes effect only once it is reviewed, so it does not wait for four more turns.
    if is_own and turns.held_marks(profile, _prefix_of(found[0])):
        return True
    was_busy = may_be_own and kind == "turn-end"
    return not was_busy and all(age > IDLE_SECONDS for age, _ in turns.ages(found))


def _answered(profile: Profile, name: str) -> str:
    return profile.path("queue", name + turns.ANSWERED)


def _without_running_turn(profile: Profile, name: str, found: list[str]) -> list[str]:
    """A turn in another terminal is still running if it has not ended and its transcript is being written."""
    age, latest = min(turns.ages(found), default=(0, ""))
    transcript = str((turns.read(profile, latest) or {}).get("transcript", "")) if latest else ""
    has_ended = any(since <= age + _CLOCK_TICK for since, _ in turns.ages([_answered(profile, name)]))
    is_written = any(since < RUNNING_SECONDS for since, _ in turns.ages(filter(os.path.isfile, [transcript])))
    return [path for path in found if path != latest or has_ended or not is_written]


def sync_if_due(profile: Profile, *, after_change: bool = False) -> None:
    """Each occasion has its own clock, so that the sync at a conversation's start does not hold up its lessons."""
    if not os.path.exists(profile.path("sync", "remote.json")) or off.is_off():
        return
    clock = profile.path("sync", "started-by-change" if after_change else "started-by-conversation")
    try:
        age = time.time() - os.path.getmtime(clock) if os.path.exists(clock) else -1
        if not 0 <= age < (SECONDS_BETWEEN_CHANGES if after_change else SECONDS_BETWEEN_STARTS):
            files.replace(clock, b"")
            background.sync(profile)
    except OSError:
        pass  # Where the home cannot be written, a sync could not run either.
