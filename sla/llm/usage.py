"""What calls to a model have cost and how they have fared. The daily cap and the back-off follow from that."""

import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NotRequired, TypedDict

from sla.core import config, notices, profiles, typed_json
from sla.core.state_file import OnDamage, StateFile
from sla.core.wording import local_day
from sla.llm.runner import Runner
from sla.runtime import ids, paths

FIRST_PAUSE_SECONDS = 300
LONGEST_PAUSE_SECONDS = 6 * 3_600
# A laptop is often offline for a while, so the user hears of it only after this many failures in a row.
FAILURES_BEFORE_NOTICE = 3
KEEP_DAYS = 30
AMOUNTS = ("calls", "characters", "tokens_in", "tokens_out")
_NOTICE = "review"


class Backoff(TypedDict):
    """How often in a row a reviewer has failed, and the time until which it is not asked."""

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
    """Written only while `client.model_lock` is held.

    `days` has the `AMOUNTS` by local date, and `background` has today's share of them that counts toward the cap.
    `backoff` has an entry for each reviewer that is failing.
    `models` has, for each reviewer whose model sla chooses, the one that answered last.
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
    def load(cls) -> "Usage":
        return _FILE.read(_path()) or cls()

    def store(self) -> None:
        self.days = {
            day: spent for day, spent in self.days.items() if day > local_day(time.time() - KEEP_DAYS * 86_400)
        }
        self.background = {day: spent for day, spent in self.background.items() if day == local_day()}
        _FILE.write(_path(), self)

    def spend(self, *, in_background: bool, **amounts: int) -> None:
        tables = [self.days]
        if in_background:
            tables.append(self.background)
        for days in tables:
            spent = days.setdefault(local_day(), {})
            spent.update({key: spent.get(key, 0) + amount for key, amount in amounts.items()})
        self.store()

    def spent(self, *, today: bool) -> dict[str, int]:
        days = [self.days.get(local_day(), {})] if today else self.days.values()
        return {key: sum(day.get(key, 0) for day in days) for key in AMOUNTS}

    def allows(self, characters: int = 0) -> bool:
        """Whether today's cap has room for one more call of this size, or of the least. All profiles share it."""
        characters = characters or len(paths.template("reviewer.md"))
        spent = Counter(self.background.get(local_day(), {}))
        for other in set(profiles.names()) - {paths.profile_name()}:
            with paths.Visit(other):
                spent.update(Usage.load().background.get(local_day(), {}))
        has_calls = spent.get("calls", 0) < config.number("review.daily_calls")
        return has_calls and spent.get("characters", 0) + characters <= config.number("review.daily_characters")

    def _backoff_of(self, runner: Runner) -> Backoff:
        return self.backoff.get(_key(runner), Backoff(failures=0, until=0))

    def paused_until(self, runner: Runner) -> float:
        """0 if it may be asked. A change to its settings ends a pause."""
        until = self._backoff_of(runner)["until"]
        # Further off than any pause means that the clock has been set back.
        return until if 0 < until - time.time() <= LONGEST_PAUSE_SECONDS else 0

    def begin(self, runner: Runner) -> None:
        """A call counts as failed until it has succeeded, since a kill leaves no time to write that down."""
        failures = self._backoff_of(runner)["failures"] + 1
        pause = min(FIRST_PAUSE_SECONDS * 2 ** min(failures - 1, 10), LONGEST_PAUSE_SECONDS)
        self.backoff[_key(runner)] = {"failures": failures, "until": time.time() + pause}

    def answered(self, runner: Runner, model: str) -> None:
        self.backoff.pop(_key(runner), None)
        if model:
            self.models[runner.name] = model

    def model_of(self, runner: Runner) -> str:
        """The model that the user named, or else the one that really answers, once a call has shown which that is."""
        if runner.chosen_model:
            return runner.model
        return self.models.get(runner.name, runner.model)

    def succeed(self, runner: Runner, **details: object) -> None:
        """For a review whose lessons are stored."""
        self.last_success = {"time": ids.timestamp(), "reviewer": runner.name, **details}
        self.store()
        if self.last_error.get("reviewer") in (runner.name, ""):
            notices.withdraw(_NOTICE)

    def fail(self, runner: Runner | None, message: str) -> None:
        """With no runner, the fault is not the model's, and will not pass by itself."""
        self.last_error = {"time": ids.timestamp(), "reviewer": runner.name if runner else "", "message": message}
        self.store()
        if not runner or self._backoff_of(runner)["failures"] >= FAILURES_BEFORE_NOTICE:
            notices.post(_NOTICE, "sla: background review keeps failing. `sla status` says why.")


_FILE = StateFile(Usage, OnDamage.RESET)


def _path() -> str:
    return paths.profile("review.json")


def _key(runner: Runner) -> str:
    return f"{runner.name} {ids.digest(f'{runner.command_line} {runner.chosen_model} {runner.seconds}')}"
