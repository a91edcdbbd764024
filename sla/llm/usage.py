"""Records the cost and the failures of calls to a model, and derives the daily cap and the back-off from them."""

import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NotRequired, TypedDict

from sla.core import notices, profiles, typed_json
from sla.core.state_file import OnDamage, StateFile
from sla.core.wording import local_day
from sla.core.workspace import Workspace
from sla.llm.runner import Runner
from sla.runtime import ids, paths
from sla.runtime.paths import Profile

FIRST_PAUSE_SECONDS = 300
LONGEST_PAUSE_SECONDS = 6 * 3_600
# A laptop is often offline for a while, so the user hears of it only after this many failures in a row.
FAILURES_BEFORE_NOTICE = 3
KEEP_DAYS = 30
AMOUNTS = ("calls", "characters", "tokens_in", "tokens_out")
_NOTICE = "review"


class Backoff(TypedDict):
    """How many times in a row a runner has failed, and the time until which it gets no background calls."""

    failures: int
    until: float


class _LastSuccess(TypedDict):
    time: str
    turns: int
    login: Any
    seconds: NotRequired[float]


class _LastError(TypedDict):
    time: str
    message: str


@dataclass
class Usage:
    """The content of `review.json`, which is written only while `client.model_lock` is held.

    `days` has the `AMOUNTS` by local date, and `background` has today's share of them that counts toward the cap.
    `backoff` has an entry for each runner that is failing.
    `models` has, for each runner whose model sla chooses, the model that answered last.
    """

    days: dict[str, dict[str, int]] = field(default_factory=dict)
    background: dict[str, dict[str, int]] = field(default_factory=dict, metadata=typed_json.stored_as("unasked"))
    backoff: dict[str, Backoff] = field(default_factory=dict, metadata=typed_json.stored_as("troubles"))
    models: dict[str, str] = field(default_factory=dict)
    last_success: dict[str, Any] = field(default_factory=dict)
    last_error: dict[str, Any] = field(default_factory=dict)
    dropped_turns: int = 0
    adopted_until: int = 0
    failed_history: list[str] = field(default_factory=list)

    ignore_unknown_keys = True

    def __post_init__(self) -> None:
        # These two are stored as empty objects until there is something to record.
        if self.last_success:
            typed_json.from_json(_LastSuccess, self.last_success)
        if self.last_error:
            typed_json.from_json(_LastError, self.last_error)

    @classmethod
    def load(cls, profile: Profile) -> "Usage":
        return _FILE.read(_path(profile)) or cls()

    def store(self, profile: Profile) -> None:
        cutoff = local_day(time.time() - KEEP_DAYS * 86_400)
        self.days = {day: spent for day, spent in self.days.items() if day > cutoff}
        self.background = {day: spent for day, spent in self.background.items() if day == local_day()}
        _FILE.write(_path(profile), self)

    def spend(self, profile: Profile, *, in_background: bool, **amounts: int) -> None:
        tables = [self.days]
        if in_background:
            tables.append(self.background)
        for days in tables:
            spent = days.setdefault(local_day(), {})
            for key, amount in amounts.items():
                spent[key] = spent.get(key, 0) + amount
        self.store(profile)

    def spent(self, *, today: bool) -> dict[str, int]:
        days = [self.days.get(local_day(), {})] if today else self.days.values()
        return {key: sum(day.get(key, 0) for day in days) for key in AMOUNTS}

    def is_within_cap(self, workspace: Workspace, characters: int = 0) -> bool:
        """Whether the daily cap, which all profiles share, has room for a prompt of this size or the smallest one."""
        characters = characters or len(paths.template("reviewer.md"))
        spent = Counter(self.background.get(local_day(), {}))
        for other in set(profiles.names()) - {workspace.profile.name}:
            spent.update(Usage.load(Profile(other)).background.get(local_day(), {}))
        if spent["calls"] >= workspace.settings.number("review.daily_calls"):
            return False
        return spent["characters"] + characters <= workspace.settings.number("review.daily_characters")

    def backoff_of(self, runner: Runner) -> Backoff | None:
        return self.backoff.get(_key(runner))

    def set_backoff(self, runner: Runner, backoff: Backoff | None) -> None:
        if backoff:
            self.backoff[_key(runner)] = backoff
        else:
            self.backoff.pop(_key(runner), None)

    def _failures_of(self, runner: Runner) -> int:
        backoff = self.backoff_of(runner)
        return backoff["failures"] if backoff else 0

    def paused_until(self, runner: Runner) -> float:
        """Returns the time at which the runner's back-off ends, or 0 if it may be called now."""
        backoff = self.backoff_of(runner)
        # A time further off than the longest pause means that the clock has been set back.
        if backoff and 0 < backoff["until"] - time.time() <= LONGEST_PAUSE_SECONDS:
            return backoff["until"]
        return 0

    def begin_call(self, runner: Runner) -> None:
        """Counts the call as failed until it succeeds, because a killed process cannot record its failure."""
        failures = self._failures_of(runner) + 1
        pause = min(FIRST_PAUSE_SECONDS * 2 ** min(failures - 1, 10), LONGEST_PAUSE_SECONDS)
        self.set_backoff(runner, Backoff(failures=failures, until=time.time() + pause))

    def record_answer(self, runner: Runner, model: str) -> None:
        self.set_backoff(runner, None)
        if model:
            self.models[runner.name] = model

    def model_of(self, runner: Runner) -> str:
        """Returns the model that the user chose, else the one that answered last, else the one that sla tries first."""
        if runner.chosen_model:
            return runner.model
        return self.models.get(runner.name, runner.model)

    def record_success(self, profile: Profile, runner: Runner, **details: object) -> None:
        """Records a review whose lessons have been stored."""
        self.last_success = {"time": ids.timestamp(), "reviewer": runner.name, **details}
        self.store(profile)
        if self.last_error.get("reviewer") in (runner.name, ""):
            notices.withdraw(profile, _NOTICE)

    def record_error(self, profile: Profile, runner: Runner | None, message: str) -> None:
        """Records a failure. One that no runner caused will not go away by itself, so the user is told at once."""
        self.last_error = {"time": ids.timestamp(), "reviewer": runner.name if runner else "", "message": message}
        self.store(profile)
        if not runner or self._failures_of(runner) >= FAILURES_BEFORE_NOTICE:
            notices.post(profile, _NOTICE, "sla: background review keeps failing. `sla status` says why.")


_FILE = StateFile(Usage, OnDamage.RESET)


def _path(profile: Profile) -> str:
    return profile.path("review.json")


def _key(runner: Runner) -> str:
    """The key includes the runner's settings, so changing one of them ends a back-off."""
    return f"{runner.name} {ids.digest(f'{runner.command_line} {runner.chosen_model} {runner.seconds}')}"
