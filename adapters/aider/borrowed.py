"""Copies the model and its credentials from a project's Aider settings, for a model call made outside the project.

sla cannot run Aider in the project itself. No flag overrides `test: true`, `lint: true` or `upgrade: true` in a
config, and `.env` can set any variable, so a cloned repository could run commands.
"""

import re
from pathlib import Path
from typing import Any

from sla.agents.calls import CallContext, read_config
from sla.agents.splice.yaml_edits import as_list
from sla.core import git
from sla.runtime import files

CONFIG = ".aider.conf.yml"
MODEL_FILES = {
    "model-settings-file": ".aider.model.settings.yml",
    "model-metadata-file": ".aider.model.metadata.json",
}
KEYS = (
    "model",
    "weak-model",
    "alias",
    "api-key",
    "openai-api-key",
    "anthropic-api-key",
    "openai-api-base",
    "openai-api-type",
    "openai-api-version",
    "openai-api-deployment-id",
    "openai-organization-id",
    "opus",
    "sonnet",
    "haiku",
    "4o",
    "mini",
    "deepseek",
)
_VARIABLE = (
    r"[A-Z\d_]+_(?:API_(?:KEY|BASE|VERSION|TYPE)|BASE_URL)|AIDER_(?:MODEL|WEAK_MODEL|ALIAS)|OPENAI_ORGANIZATION"
    r"|AWS_(?:ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|PROFILE|(?:DEFAULT_)?REGION(?:_NAME)?)"
    r"|VERTEXAI_(?:PROJECT|LOCATION)|GOOGLE_APPLICATION_CREDENTIALS"
)


def _is_trusted(context: CallContext, path: Path) -> bool:
    """Whether the file may be used. A tracked one may name a stranger's server, so the user must already run Aider
    here.
    """
    is_there = context.project.is_absolute() and path.is_file()
    return is_there and (context.used_here or not git.is_tracked(str(path)))


def _whole_config(context: CallContext) -> dict[str, Any]:
    path = context.project / CONFIG
    return read_config(path, "yaml") if _is_trusted(context, path) else {}


def _text(context: CallContext, name: object) -> str:
    path = context.project / str(name)
    return files.read_text(str(path)) if name and _is_trusted(context, path) else ""


def config(context: CallContext) -> dict[str, Any]:
    """Return the project's settings that choose a model or give its credentials."""
    whole = _whole_config(context)
    kept = {key: whole[key] for key in KEYS if whole.get(key)}
    variables = [entry for entry in as_list(whole.get("set-env")) if re.match(rf"(?:{_VARIABLE}) *=", str(entry))]
    if variables:
        kept["set-env"] = variables
    return kept


def assignments(text: str) -> dict[str, str]:
    """Return the model's variables in a `.env` file. Each value is exactly as written, with any quotes."""
    return dict(re.findall(rf"(?m)^[ \t]*(?:export +)?({_VARIABLE}) *= *([^\r\n]+)", text))


def dotenv(context: CallContext) -> dict[str, str]:
    """Return the model's variables from the project's `.env`, and from the file that `env-file` names."""
    named_file = _whole_config(context).get("env-file")
    return assignments(_text(context, ".env")) | assignments(_text(context, named_file))


def model_files(context: CallContext) -> dict[str, str]:
    """Return the text of the project's model settings and metadata, by each file's default name."""
    whole = _whole_config(context)
    return {name: _text(context, whole.get(key) or name) for key, name in MODEL_FILES.items()}
