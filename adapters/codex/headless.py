"""Makes a model call with `codex exec`. Some of its tools cannot be turned off, so it runs in a read-only sandbox."""

import json
import re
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

FEATURES_OFF = (
    "hooks",
    "plugins",
    "apps",
    "memories",
    "shell_tool",
    "shell_snapshot",
    "unified_exec",
    "multi_agent",
    "goals",
    "view_image",
    "image_generation",
    "sleep_tool",
    "browser_use",
    "computer_use",
    "tool_suggest",
    "fast_mode",
    "daemon_auto_start",
    "unbounded_connection_retries",
)
# Codex takes a value that is not TOML as a string, which avoids quotes that cmd would mangle.
SETTINGS = (
    "approval_policy=never",
    "web_search=disabled",
    "notify=[]",
    "project_doc_max_bytes=0",
    "skills.include_instructions=false",
    "agents.enabled=false",
)
CHATGPT_LOGIN = "Codex's ChatGPT login"


def _config(context: CallContext) -> dict[str, Any]:
    config = read_config(context.env_path("CODEX_HOME", ".codex") / "config.toml", "toml")
    profile = dig(config, "profiles", str(config.get("profile")))
    return config | profile if isinstance(profile, dict) else config


def _catalog(job: Job) -> list[dict[str, Any]]:
    """Return Codex's own list of models."""
    if "models" not in job.notes:
        models = dig(parse_json(job.run("debug", "models").stdout), "models")
        if not isinstance(models, list):
            models = []
        job.notes["models"] = [model for model in models if isinstance(model, dict)]
    return list(job.notes["models"])


def cheap_model(job: Job) -> str:
    """Pick a model from Codex's list, since names change often. Return "" if the user has another provider's model."""
    usual = _config(job.context).get("model")
    if usual and usual not in [model.get("slug") for model in _catalog(job)]:
        return ""
    for model in _catalog(job):
        is_cheap = re.search(r"(?i)affordable|cheap|cost-efficient", str(model.get("description")))
        is_untried = model.get("slug") not in job.refused
        if is_cheap and model.get("visibility") == "list" and not model.get("upgrade") and is_untried:
            return str(model.get("slug") or "")
    return ""


def _effort(job: Job, model: str) -> list[str]:
    """Return the setting for low effort, if the model has it. The user's own level is meant for coding."""
    slug = model or _config(job.context).get("model")
    entry = next((each for each in _catalog(job) if not slug or each.get("slug") == slug), {})
    levels = [dig(level, "effort") for level in entry.get("supported_reasoning_levels") or ()]
    return ["model_reasoning_effort=low"] if "low" in levels else []


def _without_skills(prompt: str) -> str:
    """Return the setting that disables each skill named as `$name` in the prompt, whose text Codex would send."""
    names = list(dict.fromkeys(re.findall(r"\$([a-z][a-z\d:_-]{0,63})", prompt)))
    # The command line has a limited length.
    entries = ",".join(f"{{name='{name}',enabled=false}}" for name in names[:80])
    return f"skills.config=[{entries}]"


def _without_servers(servers: list[Any]) -> str:
    """Return the setting that disables these MCP servers. Codex can turn them off only by name."""
    names = [json.dumps(dig(server, "name"), ensure_ascii=False) for server in servers]
    entries = ",".join(f"{name}={{enabled=false}}" for name in names)
    return f"mcp_servers={{{entries}}}"


def _options(overrides: list[str]) -> list[str]:
    return [word for override in overrides for word in ("-c", override)]


def ask(job: Job, model: str) -> Answer:
    # Codex removes features from time to time, and refuses to start if a setting names an unknown one.
    features = job.run("features", "list")
    if features.code != 0:
        return Answer(error=features.complaint)
    known = re.findall(r"(?m)^(\w+) +(?!removed)\w", features.stdout)
    overrides = [*SETTINGS, *(f"features.{name}=false" for name in FEATURES_OFF if name in known)]

    listing = job.run("mcp", "list", "--json", *_options(overrides))
    servers = parse_json(listing.stdout)
    if not isinstance(servers, list):
        return Answer(error=listing.complaint)
    overrides.append(_without_servers(servers))
    overrides.append(_without_skills(job.prompt))
    overrides.append(f"model_instructions_file={job.file('system.md', SYSTEM_PROMPT)}")
    overrides += _effort(job, model)

    # Without `--ignore-rules`, the user's allow rules would override the sandbox.
    arguments = ["exec", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only", "--ignore-rules", "--json"]
    output = job.run(*arguments, *model_option(model), *_options(overrides), "-", stdin=job.prompt)
    return _answer(output)


def _answer(output: Output) -> Answer:
    text = ""
    error = ""
    usage = None
    for record in output.records():
        if record.get("type") == "item.completed" and dig(record, "item", "type") == "agent_message":
            text = str(dig(record, "item", "text") or "")
        elif record.get("type") in ("error", "turn.failed"):
            error = str(dig(record, "error", "message") or record.get("message") or "")
        elif record.get("type") == "turn.completed":
            usage = record.get("usage") or {}
    if usage is None or output.code != 0:
        return Answer(error=error or output.complaint)
    return Answer(text, tokens_in=sum_counts(usage, "input_tokens"), tokens_out=sum_counts(usage, "output_tokens"))


def login(context: CallContext) -> str:
    config = _config(context)
    provider = str(config.get("model_provider") or "openai")
    declared = dig(config, "model_providers", provider)
    variable = dig(declared, "env_key")
    if variable:
        # A user may have put the key itself there by mistake, and it must not be shown.
        is_name = re.fullmatch(r"[A-Z][A-Z\d_]*", str(variable))
        return f"the API key in {variable}" if is_name else "an API key"
    if provider != "openai" and not dig(declared, "requires_openai_auth"):
        return f"Codex's provider {provider}"
    key = describe_api_key(context.environment, "CODEX_API_KEY")
    if key:
        return key
    stored = read_config(context.env_path("CODEX_HOME", ".codex") / "auth.json", "json")
    if stored.get("tokens") and stored.get("auth_mode") != "apikey":
        return CHATGPT_LOGIN
    return "the API key that Codex has stored" if stored.get("OPENAI_API_KEY") else "Codex's own login"


HEADLESS = Headless(
    programs=("codex",),
    ask=ask,
    cheap_model=cheap_model,
    cheap_phrase="the affordable model on Codex's list, else its usual one",
    login=login,
    how_to_log_in="Run `codex login`, or correct its provider's key.",
    subscriptions=(CHATGPT_LOGIN,),
    child_variables=("CODEX_CI", "CODEX_INTERNAL_ORIGINATOR_OVERRIDE"),
)
