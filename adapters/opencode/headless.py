"""`opencode run`, as an agent that is denied every tool, with a database that lives in memory."""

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
from sla.agents.splice import formats
from sla.core.errors import ParseError

AGENT = "sla-task"
VARIABLES = {
    "OPENCODE_DB": ":memory:",
    "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
    "OPENCODE_DISABLE_CLAUDE_CODE": "1",
    "OPENCODE_DISABLE_EXTERNAL_SKILLS": "1",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_AUTO_SHARE": "0",
}
SMALL_FAMILIES = ("gemini-flash", "claude-haiku", "gpt-luna", "gpt-mini", "gpt-nano")
SUBSCRIPTION_LOGIN = "OpenCode's subscription login"


def _variables(job: Job) -> dict[str, str]:
    """Even `--pure` imports the plugin files of its config folder, unless another is named. The usual config still
    loads then. A folder that the user has named holds their providers, so it stays."""
    named = job.around.environment.get("OPENCODE_CONFIG_DIR")
    return VARIABLES | {"OPENCODE_CONFIG_DIR": named or str(job.scratch / "absent")}


def _inline_config(around: Surroundings) -> dict[str, Any]:
    try:
        return formats.parse(around.environment.get("OPENCODE_CONFIG_CONTENT", ""), "jsonc")
    except ParseError:
        return {}


def _resolved(job: Job) -> Output:
    """Its config comes from many places, which only it knows."""
    if "config" not in job.notes:
        job.notes["config"] = job.run("debug", "config", "--pure", variables=_variables(job))
    output: Output = job.notes["config"]
    return output


def _usual_model(around: Surroundings, config: Any) -> str:
    """The configured one, or else the one last picked."""
    recent = settings(around.moved_by("XDG_STATE_HOME", ".local/state") / "opencode/model.json", "json").get("recent")
    last = recent[0] if isinstance(recent, list) and recent else None
    return str(dig(config, "model") or (f"{dig(last, 'providerID')}/{dig(last, 'modelID')}" if last else ""))


def cheap_model(job: Job) -> str:
    """Its `small_model`, or else the newest small one of the same provider, much as it picks one for titles."""
    config = loads(_resolved(job).stdout)
    usual = _usual_model(job.around, config)
    if dig(config, "small_model") or not usual:
        return str(dig(config, "small_model") or "")
    listing = job.run("models", usual.partition("/")[0], "--verbose", "--pure", variables=_variables(job)).stdout
    _, *pieces = re.split(r"(?m)^(\S+/\S+)\r?$", listing)
    models = {name: loads(text) for name, text in zip(pieces[::2], pieces[1::2], strict=True)}

    def price(name: str) -> float:
        value = dig(models.get(name), "cost", "input")
        return value if isinstance(value, int | float) else 0

    for family in SMALL_FAMILIES:
        small = [name for name in models if dig(models[name], "family") == family and price(name) <= price(usual)]
        small = [name for name in small if name not in job.refused]
        if small:
            return max(small, key=lambda name: (str(dig(models[name], "release_date")), name))
    return ""


def _logged_errors(output: Output) -> list[str]:
    return re.findall(r'(?m)^timestamp=.*?error="((?:[^"\\\n]|\\.)*)"', output.stderr)


def _keeps_retrying(output: Output) -> bool:
    """It retries a 429, a 5xx or a lost connection for over a minute, and only its log tells."""
    return output.stderr.count('message="stream error"') > 1


def ask(job: Job, model: str) -> Answer:
    resolved = loads(_resolved(job).stdout)
    if not isinstance(resolved, dict):
        return Answer(error=_resolved(job).complaint)
    config = _inline_config(job.around) | {
        "snapshot": False,
        "share": "disabled",
        "mcp": {name: {"enabled": False} for name in resolved.get("mcp") or ()},
        "agent": {AGENT: {"mode": "primary", "prompt": SYSTEM_PROMPT, "permission": {"*": "deny"}}},
        # Were the agent not found, it would only warn, and go on with its usual one.
        "permission": {"*": "deny"},
    }
    output = job.run(
        *("run", "--pure", "--agent", AGENT, "--title", "sla", "--format", "json", "--print-logs", "--log-level=ERROR"),
        *(("--model", model) if model else ()),
        stdin=job.prompt,
        variables=_variables(job) | {"OPENCODE_CONFIG_CONTENT": json.dumps(config)},
        give_up=_keeps_retrying,
    )
    return _answer(output)


def _answer(output: Output) -> Answer:
    text, failure, tokens_in, tokens_out = "", None, 0, 0
    for record in output.records():
        if record.get("type") == "text":
            text += str(dig(record, "part", "text") or "")
        elif record.get("type") == "step_finish":
            tokens = dig(record, "part", "tokens")
            tokens_in += total(tokens, "input") + total(dig(tokens, "cache"), "read", "write")
            tokens_out += total(tokens, "output", "reasoning")
        elif record.get("type") == "tool_use":
            failure = {"data": {"message": "it tried to use a tool"}}
        elif record.get("type") == "error":
            failure = record.get("error")
    if output.code == 0 and not failure:
        return Answer(text, tokens_in=tokens_in, tokens_out=tokens_out)
    # An `UnknownError` gives its cause only in the log.
    stated = "" if dig(failure, "name") == "UnknownError" else dig(failure, "data", "message")
    error = str(stated or next(reversed(_logged_errors(output)), "") or output.complaint)
    # The log has no status, but only an outage is retried.
    status = total(dig(failure, "data"), "statusCode") or (503 if _keeps_retrying(output) else 0)
    return Answer(error=error, status=status, tokens_in=tokens_in, tokens_out=tokens_out)


def login(around: Surroundings) -> str:
    usual = around.moved_by("XDG_CONFIG_HOME", ".config") / "opencode"
    paths = [usual / "opencode.json", usual / "opencode.jsonc", around.moved_by("OPENCODE_CONFIG", "")]
    paths += [around.moved_by("OPENCODE_CONFIG_DIR", str(usual)) / path.name for path in paths[:2]]
    layers = [_inline_config(around), *(settings(path, "jsonc") for path in reversed(paths))]

    def setting(*keys: str) -> str:
        return str(next(filter(None, (dig(layer, *keys) for layer in layers)), ""))

    model = setting("small_model") or _usual_model(around, {"model": setting("model")})
    if not (provider := model.partition("/")[0]):
        return "the login of OpenCode's default provider"
    if key := setting("provider", provider, "options", "apiKey"):
        variable = re.fullmatch(r"\{env:(\w+)\}", key)
        return f"the API key in {variable[1]}" if variable else f"the API key for {provider} in OpenCode's config"
    stored = settings(around.moved_by("XDG_DATA_HOME", ".local/share") / "opencode/auth.json", "json")
    if kind := dig(stored, provider, "type"):
        holder = SUBSCRIPTION_LOGIN if kind == "oauth" else "OpenCode's stored API key"
        return f"{holder} for {provider}"
    name = re.sub(r"\W", "_", provider).upper() + "_API_KEY"
    return key_in(around.environment, name) or f"OpenCode's login for {provider}"


HEADLESS = Headless(
    programs=("opencode",),
    ask=ask,
    cheap_model=cheap_model,
    cheap_phrase="OpenCode's small model, else its usual one",
    login=login,
    how_to_log_in="Run `opencode auth login`, or correct its provider's key.",
    subscriptions=(SUBSCRIPTION_LOGIN,),
)
