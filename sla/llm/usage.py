"""What calls to a model have cost and how they have fared. The daily cap and the back-off follow from that."""

import time
from collections import Counter
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from sla.core import config, files, ids, notices, paths, profiles
from sla.core.wording import local_day
from sla.llm.runner import Runner

FIRST_PAUSE_SECONDS = 300
LONGEST_PAUSE_SECONDS = 6 * 3_600
# A laptop is often offline for a while, so the user hears of it only after this many failures in a row.
FAILURES_BEFORE_NOTICE = 3
KEEP_DAYS = 30
AMOUNTS = ("calls", "characters", "tokens_in", "tokens_out")
_NOTICE = "review"


@dataclass
class Usage:
    """They are written only inside `asking.alone`.

    `days` has the `AMOUNTS` by local date, and `unasked` today's share of them that counts toward the cap.
    `troubles` has, for each reviewer that is failing, how often in a row, and until when it is left alone.
    `models` has, for each reviewer whose model sla chooses, the one that answered last.
    """

    days: dict[str, dict[str, int]] = field(default_factory=dict)
    unasked: dict[str, dict[str, int]] = field(default_factory=dict)
    troubles: dict[str, dict[str, Any]] = field(default_factory=dict)
    models: dict[str, str] = field(default_factory=dict)
    last_success: dict[str, Any] = field(default_factory=dict)
    last_error: dict[str, Any] = field(default_factory=dict)
    dropped_turns: int = 0
    adopted_until: int = 0
    failed_history: list[str] = field(default_factory=list)

    @classmethod
    def load(cls) -> "Usage":
        """Damaged books start afresh."""
        stored = files.read_json(_path())
        try:
            usage_record = cls(**{f.name: stored[f.name] for f in fields(cls) if f.name in stored})
            tables = [*usage_record.days.values(), *usage_record.unasked.values(), *usage_record.troubles.values()]
            numbers = [
                usage_record.dropped_turns,
                usage_record.adopted_until,
                *(n for table in tables for n in table.values()),
            ]
            usage_record.failed_history = list(usage_record.failed_history)
            usage_record.models = {key: str(model) for key, model in usage_record.models.items()}
            is_whole = all("time" in last for last in (usage_record.last_success, usage_record.last_error) if last)
        except (TypeError, AttributeError):
            return cls()
        return usage_record if is_whole and all(isinstance(number, int | float) for number in numbers) else cls()

    def store(self) -> None:
        self.days = {
            day: spent for day, spent in self.days.items() if day > local_day(time.time() - KEEP_DAYS * 86_400)
        }
        self.unasked = {day: spent for day, spent in self.unasked.items() if day == local_day()}
        files.write_json(_path(), asdict(self))

    def spend(self, *, in_background: bool, **amounts: int) -> None:
        for days in [self.days, *[self.unasked] * in_background]:
            spent = days.setdefault(local_day(), {})
            spent.update({key: spent.get(key, 0) + amount for key, amount in amounts.items()})
        self.store()

    def spent(self, *, today: bool) -> dict[str, int]:
        days = [self.days.get(local_day(), {})] if today else self.days.values()
        return {key: sum(day.get(key, 0) for day in days) for key in AMOUNTS}

    def allows(self, characters: int = 0) -> bool:
        """Whether today's cap has room for one more call of this size, or of the least. All profiles share it."""
        characters = characters or len(paths.template("reviewer.md"))
        spent = Counter(self.unasked.get(local_day(), {}))
        for other in set(profiles.names()) - {paths.profile_name()}:
            with paths.Visit(other):
                spent.update(Usage.load().unasked.get(local_day(), {}))
        has_calls = spent.get("calls", 0) < config.number("review.daily_calls")
        return has_calls and spent.get("characters", 0) + characters <= config.number("review.daily_characters")

    def paused_until(self, runner: Runner) -> float:
        """0 if it may be asked. A change to its settings ends a pause."""
        until = float(self.troubles.get(_key(runner), {}).get("until", 0))
        # Further off than any pause means that the clock has been set back.
        return until if 0 < until - time.time() <= LONGEST_PAUSE_SECONDS else 0

    def begin(self, runner: Runner) -> None:
        """A call counts as failed until it has succeeded, since a kill leaves no time to write that down."""
        failures = self.troubles.get(_key(runner), {}).get("failures", 0) + 1
        pause = min(FIRST_PAUSE_SECONDS * 2 ** min(failures - 1, 10), LONGEST_PAUSE_SECONDS)
        self.troubles[_key(runner)] = {"failures": failures, "until": time.time() + pause}

    def answered(self, runner: Runner, model: str) -> None:
        self.troubles.pop(_key(runner), None)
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
        if not runner or self.troubles.get(_key(runner), {}).get("failures", 0) >= FAILURES_BEFORE_NOTICE:
            notices.post(_NOTICE, "sla: background review keeps failing. `sla status` says why.")


def _path() -> str:
    return paths.profile("review.json")


def _key(runner: Runner) -> str:
    return f"{runner.name} {ids.digest(f'{runner.command_line} {runner.chosen_model} {runner.seconds}')}"
