"""The user's settings, in `config.toml`."""

import re
from dataclasses import dataclass
from typing import Any

from sla.core import encoding, transaction
from sla.core.errors import ParseError, SlaError
from sla.runtime import files, paths

Value = bool | int | float | str
MAX_BYTES = 256_000
# The limits of one value.
MAX_CHARACTERS = 8_000
MAX_NUMBER = 1_000_000_000


@dataclass(frozen=True)
class Setting:
    """The definition of one setting. Its type is that of its default."""

    default: Value
    meaning: str
    choices: tuple[str, ...] = ()

    def accepts(self, value: object) -> bool:
        if isinstance(self.default, float):
            return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value <= 1
        if type(value) is not type(self.default):
            return False
        if isinstance(value, int):
            return 0 <= value <= MAX_NUMBER
        if self.choices:
            return value in self.choices
        return len(str(value)) <= MAX_CHARACTERS

    @property
    def kind(self) -> str:
        """The values that it accepts, in words, for an error message."""
        kinds = {
            bool: "true or false",
            int: f"a whole number from 0 to {MAX_NUMBER:,}",
            float: "a number from 0 to 1",
            str: f"text of up to {MAX_CHARACTERS:,} characters",
        }
        return f"one of {', '.join(self.choices)}" if self.choices else kinds[type(self.default)]


SETTINGS = {
    "learning.hold_all": Setting(False, "Hold every save until you accept it in `sla proposals`."),
    "allow.pinned": Setting(False, "Let a model replace a pinned or guarded fact without asking you."),
    "allow.team": Setting(False, "Let a model write to the team scope, which git tracks, without asking you."),
    "allow.skills": Setting(False, "Let the review patch a skill that sla did not write, without asking you."),
    "allow.promotion": Setting(
        False, "Let the clean-up write a rule that you keep repeating into the project, unasked."
    ),
    "review.enabled": Setting(True, "Review conversations in the background. `sla review` works either way."),
    "review.headless": Setting(False, "Review scripted conversations too."),
    "review.agent": Setting("", "The agent that reviews every conversation. Unset, each reviews its own."),
    "review.command": Setting("", "A command that reads a prompt on stdin and prints the reply, in place of an agent."),
    "review.model": Setting("", "MODEL, or AGENT=MODEL with commas between. Unset, the agent's cheap model."),
    "review.timeout": Setting(180, "The seconds that one call to the model may take."),
    "review.daily_calls": Setting(60, "The most calls that background review makes in a day."),
    "review.daily_characters": Setting(1_000_000, "The most characters that background review sends in a day."),
    "skills.repeats": Setting(3, "In how many conversations a workflow must come up before a skill is drafted."),
    "skills.min_turns": Setting(1, "A conversation with fewer turns does not count toward a skill."),
    "skills.confidence": Setting(0.5, "A workflow does not count if the reviewer is less sure of it than this."),
    "skills.detect": Setting("workflow,fix", "The kinds of pattern that count, with commas between."),
    "skills.ignore": Setting("typo,one-time-fix,outage", "The kinds of pattern that never count."),
    "skills.per_conversation": Setting(3, "The most workflows that one conversation counts toward."),
    "skills.duplicate_days": Setting(90, "For how long an archived skill keeps its twins away."),
    "skills.link": Setting(
        "auto",
        "Where skills are linked: auto (your home folders too, under --global), project, copy (no links) or none.",
        ("auto", "project", "copy", "none"),
    ),
    "skills.auto_approve": Setting(False, "Accept a drafted skill without asking you, unless it can run code."),
    "keeper.max_share": Setting(
        0.2, "A clean-up that would retire over five facts and this share of a store asks first."
    ),
    "keeper.unused_days": Setting(90, "After how long an unused skill is proposed for the archive."),
    "keeper.promote_at": Setting(5, "In how many conversations a rule is taught before it is proposed for the team."),
    "improve.days": Setting(7, "How far back the first `sla improve` looks, in days. 0 means the default."),
    "improve.conversations": Setting(20, "The most conversations of one project in a run. 0 means the default."),
    "improve.characters": Setting(240_000, "The most characters of conversations in a run. 0 means the default."),
    "improve.conversation_characters": Setting(
        60_000, "The most characters of one conversation in a run. 0 means the default."
    ),
    "improve.workers": Setting(4, "How many calls to the model a run makes at once. 0 means the default."),
    "guards.opt_in": Setting("", "Agents in which guards work only on request, with commas between. Then `sla init`."),
    "schedule.enabled": Setting(True, "The weekly clean-up. Change it with `sla schedule on|off`."),
    "schedule.when": Setting("Monday 09:00", "The day and local time of the weekly clean-up."),
}
_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


def path() -> str:
    return paths.home("config.toml")


def _setting(key: str) -> Setting:
    if key not in SETTINGS:
        raise SlaError(f"There is no setting {key!r}. The settings are: {', '.join(SETTINGS)}.")
    return SETTINGS[key]


def _parse_toml(text: str) -> dict[str, Any]:
    import tomllib  # A conversation's start imports this module, and reads no setting.

    return tomllib.loads(text)


def _text() -> str:
    """The text of `config.toml`, which is known to parse."""
    data = files.read(path(), MAX_BYTES) or b""
    try:
        text = encoding.strict_text(data)
        _parse_toml(text)
    except ParseError as error:
        raise SlaError(f"{path()} cannot be read, {error}. Save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise SlaError(f"{path()} does not parse: {error}. Correct it, or delete it to get the defaults.") from error
    return text


class Settings:
    """The values in `config.toml`. The file is parsed again only when it has changed."""

    def __init__(self) -> None:
        self._tables: dict[str, Any] = {}
        self._version: object = None

    def get(self, key: str) -> Value:
        setting = _setting(key)
        version = files.version_of(path())
        if version is None or version != self._version:
            self._tables = _parse_toml(_text())
            self._version = version
        table, name = key.split(".")
        section = self._tables.get(table, {})
        value: Value | None = section.get(name, setting.default) if isinstance(section, dict) else None
        if value is None or not setting.accepts(value):
            raise SlaError(f"{key} in {path()} must be {setting.kind}. Correct it with `sla config set {key} VALUE`.")
        return value

    def number(self, key: str) -> int:
        return int(self.get(key))


def parse(key: str, text: str) -> Value:
    """Turn the text from the command line into a valid value of this setting."""
    setting = _setting(key)
    value: Value | None
    try:
        value = _BOOLEANS.get(text.lower()) if isinstance(setting.default, bool) else type(setting.default)(text)
    except ValueError:
        value = None
    if re.search("[\ud800-\udfff]", text):
        raise SlaError(f"The value of {key} is not UTF-8. Set your terminal and LANG to UTF-8, and give it again.")
    if value is None or not setting.accepts(value):
        raise SlaError(f"{key} takes {setting.kind}, not {text[:80]!r}.")
    return value


def updated(values: dict[str, Value]) -> transaction.Write:
    """The write that stores these values and keeps the user's comments."""
    import tomlkit

    document: Any = tomlkit.parse(_text())
    for key, value in values.items():
        table, name = key.split(".")
        if not isinstance(document.get(table), dict):
            document[table] = tomlkit.table()
        document[table][name] = value
    text = tomlkit.dumps(document)
    if len(text.encode()) > MAX_BYTES:
        raise SlaError(f"{path()} would be over {MAX_BYTES:,} bytes. Shorten it first.")
    return transaction.put(path(), text)
