"""The part of the user's environment that a scheduler lacks. It is stored, so it never holds a key."""

import os
import re
from collections.abc import Mapping

from sla import agents
from sla.core.redact import redact
from sla.llm import call_environment

_FOLDERS = (
    r"HOME|XDG_(?:CONFIG|DATA|STATE|CACHE)_HOME|(?:VOLTA|PNPM)_HOME|(?:NVM|FNM|(?:ASDF|MISE)_DATA)_DIR|PYENV_ROOT"
)
_SETTINGS = (
    r"LANG|LC_ALL|LC_CTYPE|(?i:(?:https?|all|no)_proxy)|SSL_CERT_(?:FILE|DIR)|NODE_EXTRA_CA_CERTS|REQUESTS_CA_BUNDLE"
    r"|AWS_(?:PROFILE|(?:DEFAULT_)?REGION)|CLOUD_ML_REGION|DO_NOT_TRACK|DISABLE_(?:TELEMETRY|ERROR_REPORTING|AUTOUPDATER)"
)
# These follow the name of an agent or of its provider.
_AGENT_FOLDERS = r"HOME|CONFIG|CONFIG_DIR"
_AGENT_SETTINGS = (
    r"BASE_URL|API_BASE|(?:\w+_)?(?:MODEL|PROJECT_ID)|(?:CODE_)?(?:USE|DISABLE)_\w+|ANALYTICS|CHECK_UPDATE"
)


def to_note(before: Mapping[str, str]) -> dict[str, str]:
    noted = {"PATH": _path(before.get("PATH", ""))}
    folders, settings = _pattern(_FOLDERS, _AGENT_FOLDERS), _pattern(_SETTINGS, _AGENT_SETTINGS)
    for name, value in sorted(os.environ.items()):
        if value and folders.fullmatch(name):
            noted[name] = os.path.abspath(os.path.expanduser(value))
        elif value and settings.fullmatch(name) and not _may_be_secret(name, value):
            noted[name] = value
    return noted


def for_run(noted: Mapping[str, str], *, by_agent: bool) -> dict[str, str]:
    """An agent's own environment is only filled in: its key must not go to a server that was noted for another."""
    if not by_agent:
        return {**os.environ, **noted}
    folders = _pattern(_FOLDERS, _AGENT_FOLDERS)
    path = os.pathsep.join(filter(None, [os.environ.get("PATH"), noted.get("PATH")]))
    return {**{name: value for name, value in noted.items() if folders.fullmatch(name)}, **os.environ, "PATH": path}


def _pattern(general: str, endings: str) -> re.Pattern[str]:
    words = [word for name in agents.names() for word in (name, *agents.hooks(name).LOGIN_VARIABLES)]
    prefixes = {re.split("[-_]", word)[0].upper() for word in words}
    declared = [word for word in words if re.fullmatch(rf"\w+_(?:{endings})", word)]
    return re.compile("|".join([general, *declared, f"(?:{'|'.join(sorted(prefixes))})_(?:{endings})"]))


def _may_be_secret(name: str, value: str) -> bool:
    is_address = re.search("(?i)_(?:proxy|url|base)$", name)
    return bool(re.search("KEY|TOKEN|SECRET|PASS", name) or (is_address and re.search("[@?]", value))) or (
        redact(value) != value
    )


def _path(before: str) -> str:
    """Today's PATH, and then where the programs really are: a version manager's link may last for one shell only.

    A program that only an earlier PATH had stays within reach.
    """
    folders = list(filter(os.path.isabs, os.environ.get("PATH", os.defpath).split(os.pathsep)))
    searched = {"PATH": os.pathsep.join([*folders, before])}
    for programs in [*(agents.headless(name).programs for name in agents.names()), ("node",), ("git",)]:
        if found := call_environment.find_program(programs, searched):
            folders.append(os.path.realpath(os.path.dirname(found)))
    return os.pathsep.join(dict.fromkeys(folders))
