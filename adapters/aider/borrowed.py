"""What a call takes from a project's own Aider settings: the model, and how to reach it.

Aider cannot run in the project itself. No flag undoes `test: true`, `lint: true` or `upgrade: true` in a config, and
`.env` can set any variable, so a cloned repository would get to run commands.
"""

import re
from pathlib import Path
from typing import Any

from sla.agents.calls import Surroundings, settings
from sla.agents.splice.yaml_edits import as_list
from sla.core import git
from sla.runtime import files

CONFIG = ".aider.conf.yml"
MODEL_FILES = {
    "model-settings-file": ".aider.model.settings.yml",
    "model-metadata-file": ".aider.model.metadata.json",
}
KEYS = (
    *("model", "weak-model", "alias", "api-key", "openai-api-key", "anthropic-api-key", "openai-api-base"),
    *("openai-api-type", "openai-api-version", "openai-api-deployment-id", "openai-organization-id"),
    *("opus", "sonnet", "haiku", "4o", "mini", "deepseek"),
)
_VARIABLE = (
    r"[A-Z\d_]+_(?:API_(?:KEY|BASE|VERSION|TYPE)|BASE_URL)|AIDER_(?:MODEL|WEAK_MODEL|ALIAS)|OPENAI_ORGANIZATION"
    r"|AWS_(?:ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|PROFILE|(?:DEFAULT_)?REGION(?:_NAME)?)"
    r"|VERTEXAI_(?:PROJECT|LOCATION)|GOOGLE_APPLICATION_CREDENTIALS"
)


def _counts(around: Surroundings, path: Path) -> bool:
    """A tracked file may name a stranger's server, so it counts only where the user already runs Aider with it."""
    is_there = around.project.is_absolute() and path.is_file()
    return is_there and (around.used_here or not git.is_tracked(str(path)))


def _whole_config(around: Surroundings) -> dict[str, Any]:
    return settings(around.project / CONFIG, "yaml") if _counts(around, around.project / CONFIG) else {}


def _text(around: Surroundings, name: object) -> str:
    path = around.project / str(name)
    return files.read_text(str(path)) if name and _counts(around, path) else ""


def config(around: Surroundings) -> dict[str, Any]:
    whole = _whole_config(around)
    variables = [entry for entry in as_list(whole.get("set-env")) if re.match(rf"(?:{_VARIABLE}) *=", str(entry))]
    return {key: whole[key] for key in KEYS if whole.get(key)} | ({"set-env": variables} if variables else {})


def assignments(text: str) -> dict[str, str]:
    """Those of a `.env` file, each as it is written there, quotes and all."""
    return dict(re.findall(rf"(?m)^[ \t]*(?:export +)?({_VARIABLE}) *= *([^\r\n]+)", text))


def dotenv(around: Surroundings) -> dict[str, str]:
    return assignments(f"{_text(around, '.env')}\n{_text(around, _whole_config(around).get('env-file'))}")


def model_files(around: Surroundings) -> dict[str, str]:
    whole = _whole_config(around)
    return {name: _text(around, whole.get(key) or name) for key, name in MODEL_FILES.items()}
