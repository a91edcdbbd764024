"""The user's settings, in `config.toml`."""

import tomllib
from dataclasses import dataclass
from typing import Any

from sla.core import files, paths, transaction
from sla.core.errors import SlaError

Value = bool | int | str


@dataclass(frozen=True)
class Setting:
    default: Value
    meaning: str


SETTINGS = {
    "learning.hold_all": Setting(False, "Hold every save until you accept it in `sla proposals`."),
    "allow.pinned": Setting(False, "Let a model replace a pinned or guarded fact without asking you."),
    "allow.team": Setting(False, "Let a model write to the team scope, which git tracks, without asking you."),
    "review.enabled": Setting(True, "Review conversations in the background. `sla review` works either way."),
    "review.headless": Setting(False, "Review scripted conversations too."),
    "review.agent": Setting("", "The agent that reviews every conversation. Unset, each reviews its own."),
    "review.command": Setting("", "A command that reads a prompt on stdin and prints the reply, in place of an agent."),
    "review.model": Setting("", "MODEL, or AGENT=MODEL with commas between. Unset, the agent's cheap model."),
    "review.timeout": Setting(180, "The seconds that one call to the model may take."),
    "review.daily_calls": Setting(60, "The most calls that background review makes in a day."),
    "review.daily_characters": Setting(1_000_000, "The most characters that background review sends in a day."),
    "schedule.enabled": Setting(True, "The weekly clean-up. Stored only: this version runs none."),
}
_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


def path() -> str:
    return paths.home("config.toml")


def _setting(key: str) -> Setting:
    if key not in SETTINGS:
        raise SlaError(f"There is no setting {key!r}. The settings are: {', '.join(SETTINGS)}.")
    return SETTINGS[key]


def _text() -> str:
    data = files.read(path()) or b""
    try:
        text = files.decode(data)
        tomllib.loads(text)
    except ValueError as error:
        raise SlaError(f"{path()} does not parse: {error}. Correct it, or delete it to get the defaults.") from error
    return text


def get(key: str) -> Value:
    default = _setting(key).default
    table, name = key.split(".")
    section: Any = tomllib.loads(_text()).get(table, {})
    value = section.get(name, default) if isinstance(section, dict) else None
    if value is None or type(value) is not type(default) or (isinstance(value, int) and value < 0):
        raise SlaError(f"{key} in {path()} must be {_kind(default)}. Correct it with `sla config set {key} VALUE`.")
    return value


def number(key: str) -> int:
    return int(get(key))


def parse(key: str, text: str) -> Value:
    default = _setting(key).default
    value: Value | None = text
    if isinstance(default, bool):
        value = _BOOLEANS.get(text.lower())
    elif isinstance(default, int):
        value = int(text) if text.isascii() and text.isdigit() and len(text) < 16 else None
    if value is None:
        raise SlaError(f"{key} takes {_kind(default)}, not {text!r}.")
    return value


def _kind(default: Value) -> str:
    return {bool: "true or false", int: "a whole number, 0 or more", str: "text"}[type(default)]


def updated(values: dict[str, Value]) -> transaction.Write:
    """The write that stores these values and keeps the user's comments."""
    import tomlkit

    document: Any = tomlkit.parse(_text())
    for key, value in values.items():
        table, name = key.split(".")
        if not isinstance(document.get(table), dict):
            document[table] = tomlkit.table()
        document[table][name] = value
    return transaction.put(path(), tomlkit.dumps(document))
