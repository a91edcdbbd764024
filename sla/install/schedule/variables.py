"""Picks the environment variables that a scheduled run needs. They are stored on disk, so secrets are left out."""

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
# The endings of variables that start with the name of an agent or of its provider.
_AGENT_FOLDERS = r"HOME|CONFIG|CONFIG_DIR"
_AGENT_SETTINGS = (
    r"BASE_URL|API_BASE|(?:\w+_)?(?:MODEL|PROJECT_ID)|(?:CODE_)?(?:USE|DISABLE)_\w+|ANALYTICS|CHECK_UPDATE"
)


def to_store(before: Mapping[str, str]) -> dict[str, str]:
    """The variables to store from the current environment. `before` are those that were stored last time."""
    stored = {"PATH": _search_path(before.get("PATH", ""))}
    folders = _pattern(_FOLDERS, _AGENT_FOLDERS)
    settings = _pattern(_SETTINGS, _AGENT_SETTINGS)
    for name, value in sorted(os.environ.items()):
        if value and folders.fullmatch(name):
            stored[name] = os.path.abspath(os.path.expanduser(value))
        elif value and settings.fullmatch(name) and not _may_be_secret(name, value):
            stored[name] = value
    return stored


def for_run(stored: Mapping[str, str], *, by_agent: bool) -> dict[str, str]:
    """The environment for a run.

    If an agent starts the run, only missing folders are added to its environment. Otherwise the agent's API key could
    be sent to a server that was stored for another key.
    """
    if not by_agent:
        return {**os.environ, **stored}
    folders = _pattern(_FOLDERS, _AGENT_FOLDERS)
    path = os.pathsep.join(filter(None, [os.environ.get("PATH"), stored.get("PATH")]))
    stored_folders = {name: value for name, value in stored.items() if folders.fullmatch(name)}
    return {**stored_folders, **os.environ, "PATH": path}


def _pattern(general: str, endings: str) -> re.Pattern[str]:
    """Matches the general names, and the names that start like an agent's variables and have one of the endings."""
    words = [word for name in agents.names() for word in (name, *agents.hooks(name).LOGIN_VARIABLES)]
    prefixes = {re.split("[-_]", word)[0].upper() for word in words}
    declared = [word for word in words if re.fullmatch(rf"\w+_(?:{endings})", word)]
    return re.compile("|".join([general, *declared, f"(?:{'|'.join(sorted(prefixes))})_(?:{endings})"]))


def _may_be_secret(name: str, value: str) -> bool:
    if re.search("KEY|TOKEN|SECRET|PASS", name):
        return True
    is_address = re.search("(?i)_(?:proxy|url|base)$", name)
    if is_address and re.search("[@?]", value):
        return True
    return redact(value) != value


def _search_path(before: str) -> str:
    """The current PATH, followed by the real folders of the programs that a run needs.

    A version manager's link may last for only one shell. The earlier PATH, `before`, is searched for the programs too.
    """
    folders = list(filter(os.path.isabs, os.environ.get("PATH", os.defpath).split(os.pathsep)))
    searched = {"PATH": os.pathsep.join([*folders, before])}
    for programs in [*(agents.headless(name).programs for name in agents.names()), ("node",), ("git",)]:
        found = call_environment.find_program(programs, searched)
        if found:
            folders.append(os.path.realpath(os.path.dirname(found)))
    return os.pathsep.join(dict.fromkeys(folders))
