"""`codex exec`. It has no mode without tools: those that cannot be turned off meet a read-only sandbox."""

import json
import re
from typing import Any

from sla.agents.calls import (
    SYSTEM_PROMPT,
    Answer,
    Headless,
    Job,
    Output,
    Surroundings,
    dig,
    key_in,
    loads,
    settings,
    total,
)

FEATURES_OFF = (
    *("hooks", "codex_hooks", "plugins", "apps", "memories", "shell_tool", "shell_snapshot", "unified_exec"),
    *("multi_agent", "goals", "view_image", "image_generation", "sleep_tool", "browser_use", "computer_use"),
    *("tool_suggest", "fast_mode", "daemon_auto_start", "unbounded_connection_retries"),
)
# A value that is not TOML is taken as a string, which spares quotes that cmd would mangle.
SETTINGS = ("approval_policy=never", "web_search=disabled", "notify=[]", "project_doc_max_bytes=0")
NEWER_SETTINGS = ("skills.include_instructions=false", "agents.enabled=false")
CHATGPT_LOGIN = "Codex's ChatGPT login"


def _config(around: Surroundings) -> dict[str, Any]:
    config = settings(around.moved_by("CODEX_HOME", ".codex") / "config.toml", "toml")
    profile = dig(config, "profiles", str(config.get("profile")))
    return config | profile if isinstance(profile, dict) else config


def _catalog(job: Job) -> list[dict[str, Any]]:
    if "models" not in job.notes:
        models = dig(loads(job.run("debug", "models").stdout), "models")
        job.notes["models"] = [each for each in models if isinstance(each, dict)] if isinstance(models, list) else []
    return list(job.notes["models"])


def cheap_model(job: Job) -> str:
    """Names change with every release, so its own list is asked. A model that is not on it is another provider's."""
    usual = _config(job.around).get("model")
    if usual and usual not in [model.get("slug") for model in _catalog(job)]:
        return ""
    for model in _catalog(job):
        is_cheap = re.search(r"(?i)affordable|cheap|cost-efficient", str(model.get("description")))
        is_untried = model.get("slug") not in job.refused
        if is_cheap and model.get("visibility") == "list" and not model.get("upgrade") and is_untried:
            return str(model.get("slug") or "")
    return ""


def _effort(job: Job, model: str) -> list[str]:
    """The user's own effort is meant for coding, and this model may not even accept it."""
    slug = model or _config(job.around).get("model")
    entry = next((each for each in _catalog(job) if not slug or each.get("slug") == slug), {})
    levels = [dig(level, "effort") for level in entry.get("supported_reasoning_levels") or ()]
    return ["model_reasoning_effort=low"] if "low" in levels else []


def _without_skills(prompt: str) -> str:
    """A `$name` in the prompt would have that skill's text sent. The command line has room for only so many."""
    names = list(dict.fromkeys(re.findall(r"\$([a-z][a-z\d:_-]{0,63})", prompt)))[:80]
    return "skills.config=[" + ",".join(f"{{name='{name}',enabled=false}}" for name in names) + "]"


def _options(overrides: list[str]) -> list[str]:
    return [word for override in overrides for word in ("-c", override)]


def ask(job: Job, model: str) -> Answer:
    # A key or a flag that this version does not know is fatal.
    features = job.run("features", "list")
    known = re.findall(r"(?m)^(\w+) +(?!removed)\w", features.stdout)
    overrides = [*SETTINGS, *(f"features.{name}=false" for name in FEATURES_OFF if name in known)]
    is_recent = "--ignore-rules" in job.run("exec", "--help").stdout
    # Servers can be turned off only by name.
    listing = job.run("mcp", "list", "--json", *_options(overrides))
    servers = loads(listing.stdout)
    if features.code != 0 or not isinstance(servers, list):
        return Answer(error=(features if features.code != 0 else listing).complaint)
    entries = ",".join(f"{json.dumps(dig(server, 'name'), ensure_ascii=False)}={{enabled=false}}" for server in servers)
    overrides += [f"mcp_servers={{{entries}}}", f"model_instructions_file={job.file('system.md', SYSTEM_PROMPT)}"]
    overrides += [*_effort(job, model), *((*NEWER_SETTINGS, _without_skills(job.prompt)) if is_recent else ())]
    output = job.run(
        *("exec", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only", "--json"),
        # The user's allow rules would beat the sandbox.
        *(("--ignore-rules",) if is_recent else ()),
        *(("--model", model) if model else ()),
        *_options(overrides),
        "-",
        stdin=job.prompt,
    )
    return _answer(output)


def _answer(output: Output) -> Answer:
    text, error, usage = "", "", None
    for record in output.records():
        if record.get("type") == "item.completed" and dig(record, "item", "type") == "agent_message":
            text = str(dig(record, "item", "text") or "")
        elif record.get("type") in ("error", "turn.failed"):
            error = str(dig(record, "error", "message") or record.get("message") or "")
        elif record.get("type") == "turn.completed":
            usage = record.get("usage") or {}
    if usage is None or output.code != 0:
        return Answer(error=error or output.complaint)
    return Answer(text, tokens_in=total(usage, "input_tokens"), tokens_out=total(usage, "output_tokens"))


def login(around: Surroundings) -> str:
    config = _config(around)
    provider = str(config.get("model_provider") or "openai")
    declared = dig(config, "model_providers", provider)
    if variable := dig(declared, "env_key"):
        return f"the API key in {variable}" if re.fullmatch(r"[A-Z][A-Z\d_]*", str(variable)) else "an API key"
    if provider != "openai" and not dig(declared, "requires_openai_auth"):
        return f"Codex's provider {provider}"
    if key := key_in(around.environment, "CODEX_API_KEY"):
        return key
    stored = settings(around.moved_by("CODEX_HOME", ".codex") / "auth.json", "json")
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
    marks=("CODEX_CI", "CODEX_INTERNAL_ORIGINATOR_OVERRIDE"),
)
