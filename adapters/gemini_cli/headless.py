"""Makes a model call with Gemini CLI, in a temporary home that holds only the login.

No flag turns off its hooks, GEMINI.md or the saving of the chat.
"""

import json
from pathlib import Path
from typing import Any

from sla.agents.calls import (
    SYSTEM_PROMPT,
    Answer,
    CallContext,
    Headless,
    Job,
    Output,
    describe_api_key,
    dig,
    model_option,
    parse_json,
    read_config,
    sum_counts,
)
from sla.runtime.protocol import table

LOGIN_FILES = ("oauth_creds.json", "google_accounts.json", "gemini-credentials.json", "installation_id")
# These settings are copied, because they hold the user's choices of model, billing and telemetry.
KEPT_SETTINGS = ("modelConfigs", "privacy", "telemetry", "billing")
SETTINGS = {
    # The default is ten attempts, with growing waits between them.
    "general": {"maxAttempts": 2, "enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "experimental": {"enableAgents": False},
    "context": {"includeDirectoryTree": False},
}
NO_TOOLS = '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n'
NO_LOGIN_EXIT = 41
# These are aliases, which Gemini CLI points at the current models of those sizes.
CHEAP_MODELS = ("flash", "flash-lite")
GOOGLE_LOGIN = "Gemini CLI's Google login"


def _config(context: CallContext) -> Path:
    return context.env_path("GEMINI_CLI_HOME", "") / ".gemini"


def _settings(context: CallContext) -> dict[str, Any]:
    return read_config(_config(context) / "settings.json", "jsonc")


def _make_home(job: Job) -> None:
    config = _config(job.context)
    own = _settings(job.context)
    (job.scratch / ".gemini").mkdir(exist_ok=True)
    kept = {key: own[key] for key in KEPT_SETTINGS if key in own}
    security = {"auth": dig(own, "security", "auth") or {}}
    # A reply that lists many similar operations would be taken for a loop, and cut off.
    model = {**table(own, "model"), "disableLoopDetection": True}
    job.file(".gemini/settings.json", json.dumps({**kept, **SETTINGS, "security": security, "model": model}))
    job.copy_to_scratch(".gemini", *(config / name for name in LOGIN_FILES))
    # Gemini CLI searches upwards for a `.env`. An empty one stops that before the shared temporary folder.
    job.file(".gemini/.env", "")
    job.copy_to_scratch(".gemini", config.parent / ".env", config / ".env")


def ask(job: Job, model: str) -> Answer:
    _make_home(job)
    variables = {
        "GEMINI_CLI_HOME": str(job.scratch),
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
        "GEMINI_SYSTEM_MD": job.file("system.md", SYSTEM_PROMPT),
        # Without this it starts a second process, only to get a larger heap.
        "GEMINI_CLI_NO_RELAUNCH": "true",
        "GEMINI_SANDBOX": "false",
        "NO_BROWSER": "true",
        # After a failed call it writes a report with the whole prompt into the temporary folder.
        **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(job.scratch)),
    }
    arguments = ["--policy", job.file("no-tools.toml", NO_TOOLS), "--extensions", "none", "--output-format", "json"]
    output = job.run(*arguments, *model_option(model), stdin=job.prompt, variables=variables)
    result = parse_json(output.stdout[output.stdout.find("{") :])
    if output.code != 0 or dig(result, "error") or not dig(result, "response"):
        return _failure(output)
    models = table(table(result, "stats"), "models")
    counts = [dig(stats, "tokens") for stats in models.values()]
    return Answer(
        str(result["response"]),
        tokens_in=sum(sum_counts(each, "prompt") for each in counts),
        tokens_out=sum(sum_counts(each, "candidates", "thoughts") for each in counts),
    )


def _failure(output: Output) -> Answer:
    error = _reported_error(output.stderr) or _reported_error(output.stdout)
    status = sum_counts(error, "code")
    if "ModelNotFoundError" in output.stderr:
        status = 404
    elif output.code == NO_LOGIN_EXIT:
        status = 401
    elif status < 400:
        # The code is an exit code then, and not an HTTP status.
        status = 0
    return Answer(error=str(dig(error, "message") or output.complaint), status=status)


def _reported_error(text: str) -> Any:
    """Return the error from the JSON object that Gemini CLI prints last, after a stack trace."""
    _, _, report = f"\n{text}".rpartition("\n{\n")
    return dig(parse_json("{\n" + report), "error")


def login(context: CallContext) -> str:
    variables = context.environment
    kind = dig(_settings(context), "security", "auth", "selectedType")
    if kind == "vertex-ai" or (not kind and variables.get("GOOGLE_GENAI_USE_VERTEXAI") == "true"):
        return describe_api_key(variables, "GOOGLE_API_KEY") or "your Google Vertex AI account"
    if kind == "gemini-api-key" or (not kind and variables.get("GEMINI_API_KEY")):
        return describe_api_key(variables, "GEMINI_API_KEY") or "the API key that Gemini CLI has stored"
    return GOOGLE_LOGIN


HEADLESS = Headless(
    programs=("gemini",),
    ask=ask,
    cheap_model=lambda job: next((name for name in CHEAP_MODELS if name not in job.refused), ""),
    cheap_phrase="flash",
    login=login,
    how_to_log_in="Run `gemini` and sign in, or correct GEMINI_API_KEY.",
    subscriptions=(GOOGLE_LOGIN,),
    child_variables=(
        "GEMINI_PROJECT_DIR",
        "GEMINI_PLANS_DIR",
        "GEMINI_CWD",
        "GEMINI_SESSION_ID",
        "GEMINI_CLI_IN_SHELL",
        "GEMINI_CLI_IDE_SERVER_PORT",
        "GEMINI_CLI_IDE_WORKSPACE_PATH",
        "GEMINI_WRITE_SYSTEM_MD",
    ),
)
