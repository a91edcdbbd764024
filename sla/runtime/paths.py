"""Where sla keeps things."""

import os

from sla import ASSETS
from sla.core.errors import SlaError

DEFAULT_PROFILE = "default"
PROFILE_VARIABLE = "SLA_PROFILE"
# Working files that quote a profile or time its chores. Those of `default` are at the top of the home.
_OF_EACH_PROFILE = ("drafts", "logs", "reports", "looked", "swept")
# The profile that this process works in, by home, since a command can set SLA_HOME.
_entered: dict[str, str] = {}
# By the user's home folder. A hook asks for sla's home some forty times.
_default_roots: dict[str | None, str] = {}


def user_home() -> str:
    return os.path.expanduser("~")


def _root() -> str:
    if given := os.environ.get("SLA_HOME"):
        return os.path.abspath(given)
    key = os.environ.get("USERPROFILE" if os.name == "nt" else "HOME")
    if key not in _default_roots:
        _default_roots[key] = os.path.abspath(os.path.join(user_home(), ".sla"))
    return _default_roots[key]


def home(*parts: str) -> str:
    root = _root()
    try:
        if parts and parts[0] in _OF_EACH_PROFILE and _name_in(root) != DEFAULT_PROFILE:
            return profile(*parts)
    except (SlaError, OSError):
        pass  # That no profile could be chosen must still be logged.
    return os.path.join(root, *parts)


def profile_name() -> str:
    """The profile that this process works in: the working folder's, unless it has entered another."""
    return _name_in(home())


def _name_in(root: str) -> str:
    if root not in _entered:
        from sla.core import projects

        _entered[root] = projects.profile_here()
    return _entered[root]


def enter(name: str) -> None:
    _entered[home()] = name


class Visit:
    """Work in that profile for the length of a `with`. No `Store` or `History` may be carried in or out."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __enter__(self) -> None:
        self._before = dict(_entered)
        enter(self._name)

    def __exit__(self, *error: object) -> None:
        _entered.clear()
        _entered.update(self._before)


def profile(*parts: str) -> str:
    root = home()
    return os.path.join(root, "profiles", _name_in(root), *parts)


def pending() -> str:
    """Exists only while a transaction is under way, or after one was killed."""
    return home("pending.json")


def cache() -> str:
    return profile("cache", "facts.sqlite")


def template(name: str, /, **values: str) -> str:
    """With each `{key}` replaced, in the order given. A value can hold a later key, so untrusted text goes last."""
    with open(os.path.join(ASSETS, "templates", name), encoding="utf-8") as file:
        text = file.read()
    for key, value in values.items():
        text = text.replace(f"{{{key}}}", value)
    return text


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def is_among_files(path: str, root: str) -> bool:
    """Within the folder and outside any `.git`, in whatever case a file system takes that. Both are real paths."""
    return is_within(path, root) and ".git" not in path[len(root) :].lower().split(os.sep)


def tilde(path: str) -> str:
    """The path as a person would write it."""
    for folder in (user_home(), os.path.realpath(user_home())):
        if len(folder) > 1 and is_within(path, folder):
            return "~" + path[len(folder) :]
    return path
