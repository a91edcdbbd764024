"""Where sla keeps things."""

import os

from sla import ASSETS

DEFAULT_PROFILE = "default"


def user_home() -> str:
    return os.path.expanduser("~")


def home(*parts: str) -> str:
    return os.path.join(os.path.abspath(os.environ.get("SLA_HOME") or os.path.join(user_home(), ".sla")), *parts)


def profile_name() -> str:
    """The profile that this process works in."""
    return DEFAULT_PROFILE


def profile(*parts: str) -> str:
    return home("profiles", profile_name(), *parts)


def pending() -> str:
    """Exists only while a transaction is under way, or after one was killed."""
    return home("pending.json")


def cache() -> str:
    return profile("cache", "facts.sqlite")


def template(name: str) -> str:
    with open(os.path.join(ASSETS, "templates", name), encoding="utf-8") as file:
        return file.read()


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def tilde(path: str) -> str:
    """The path as a person would write it."""
    for folder in (user_home(), os.path.realpath(user_home())):
        if len(folder) > 1 and is_within(path, folder):
            return "~" + path[len(folder) :]
    return path
