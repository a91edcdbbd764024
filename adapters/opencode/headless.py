"""Makes a model call with `opencode run`, using an agent that is denied every tool and an in-memory database."""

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
    # Even with `--pure`, OpenCode imports the plugins in its config folder unless another folder is named. The usual
    # config still loads then. A folder that the user has named is kept, because it holds their providers.
    named = job.context.environment.get("OPENCODE_CONFIG_DIR")
    return VARIABLES | {"OPENCODE_CONFIG_DIR": named or str(job.scratch / "absent")}


def _inline_config(context: CallContext) -> dict[str, Any]:
    try:
        return formats.parse(context.environment.get("OPENCODE_CONFIG_CONTENT", ""), "jsonc")
    except ParseError:
        return {}


def _resolved(job: Job) -> Output:
    """Ask OpenCode for its effective config, which it merges from many places."""
    if "config" not in job.notes:
        job.notes["config"] = job.run("debug", "config", "--pure", variables=_variables(job))
    output: Output = job.notes["config"]
    return output


def _usual_model(context: CallContext, configured: object) -> str:
    """Return the configured model, or else the one that the user picked last."""
    if configured:
        return str(configured)
    state_folder = context.env_path("XDG_STATE_HOME", ".local/state")
    recent = read_config(state_folder / "opencode/model.json", "json").get("recent")
    if not (isinstance(recent, list) and recent and recent[0]):
        return ""
    return f"{dig(recent[0], 'providerID')}/{dig(recent[0], 'modelID')}"


def _models_of(job: Job, provider: str) -> dict[str, Any]:
    """Return the details of each of the provider's models. OpenCode prints each name, and then a JSON object."""
    listing = job.run("models", provider, "--verbose", "--pure", variables=_variables(job)).stdout
    _, *pieces = re.split(r"(?m)^(\S+/\S+)\r?$", listing)
    return {name: parse_json(details) for name, details in zip(pieces[::2], pieces[1::2], strict=True)}


def _price(details: Any) -> float:
    price = dig(details, "cost", "input")
    return price if isinstance(price, int | float) else 0


def cheap_model(job: Job) -> str:
    """Return the configured `small_model`, or else the newest small model of the usual provider."""
    config = parse_json(_resolved(job).stdout)
    if dig(config, "small_model"):
        return str(config["small_model"])
    usual = _usual_model(job.context, dig(config, "model"))
    if not usual:
        return ""
    models = _models_of(job, usual.partition("/")[0])
    usual_price = _price(models.get(usual))
    candidates = [name for name in models if _price(models[name]) <= usual_price and name not in job.refused]
    for family in SMALL_FAMILIES:
        small = [name for name in candidates if dig(models[name], "family") == family]
        if small:
            return max(small, key=lambda name: (str(dig(models[name], "release_date")), name))
    return ""


def _last_logged_error(output: Output) -> str:
    errors = re.findall(r'(?m)^timestamp=.*?error="((?:[^"\\\n]|\\.)*)"', output.stderr)
    return errors[-1] if errors else ""


def _keeps_retrying(output: Output) -> bool:
    """Whether its log shows retries. OpenCode retries a 429, a 5xx or a lost connection for over a minute."""
    return output.stderr.count('message="stream error"') > 1


def ask(job: Job, model: str) -> Answer:
    resolved = parse_json(_resolved(job).stdout)
    if not isinstance(resolved, dict):
        return Answer(error=_resolved(job).complaint)
    config = _inline_config(job.context) | {
        "snapshot": False,
        "share": "disabled",
        "mcp": {name: {"enabled": False} for name in resolved.get("mcp") or ()},
        "agent": {AGENT: {"mode": "primary", "prompt": SYSTEM_PROMPT, "permission": {"*": "deny"}}},
        # If OpenCode did not find that agent, it would only warn and use its default one, so that is denied tools too.
        "permission": {"*": "deny"},
    }
    arguments = ["run", "--pure", "--agent", AGENT, "--title", "sla", "--format", "json"]
    arguments += ["--print-logs", "--log-level=ERROR", *model_option(model)]
    variables = _variables(job) | {"OPENCODE_CONFIG_CONTENT": json.dumps(config)}
    output = job.run(*arguments, stdin=job.prompt, variables=variables, give_up=_keeps_retrying)
    return _answer(output)


def _answer(output: Output) -> Answer:
    text = ""
    failure = None
    tokens_in = 0
    tokens_out = 0
    for record in output.records():
        if record.get("type") == "text":
            text += str(dig(record, "part", "text") or "")
        elif record.get("type") == "step_finish":
            tokens = dig(record, "part", "tokens")
            tokens_in += sum_counts(tokens, "input") + sum_counts(dig(tokens, "cache"), "read", "write")
            tokens_out += sum_counts(tokens, "output", "reasoning")
        elif record.get("type") == "tool_use":
            failure = {"data": {"message": "it tried to use a tool"}}
        elif record.get("type") == "error":
            failure = record.get("error")
    if output.code == 0 and not failure:
        return Answer(text, tokens_in=tokens_in, tokens_out=tokens_out)
    # An `UnknownError` gives its cause only in the log.
    stated = "" if dig(failure, "name") == "UnknownError" else dig(failure, "data", "message")
    error = str(stated or _last_logged_error(output) or output.complaint)
    status = sum_counts(dig(failure, "data"), "statusCode")
    if not status and _keeps_retrying(output):
        # The log gives no status, but OpenCode retries only when the server is unavailable.
        status = 503
    return Answer(error=error, status=status, tokens_in=tokens_in, tokens_out=tokens_out)


def _config_layers(context: CallContext) -> list[dict[str, Any]]:
    """Return the user-level configs, with the one that overrides the others first."""
    usual = context.env_path("XDG_CONFIG_HOME", ".config") / "opencode"
    named = context.env_path("OPENCODE_CONFIG_DIR", str(usual))
    paths = [
        named / "opencode.jsonc",
        named / "opencode.json",
        context.env_path("OPENCODE_CONFIG", ""),
        usual / "opencode.jsonc",
        usual / "opencode.json",
    ]
    return [_inline_config(context), *(read_config(path, "jsonc") for path in paths)]


def _setting(layers: list[dict[str, Any]], *keys: str) -> str:
    for layer in layers:
        value = dig(layer, *keys)
        if value:
            return str(value)
    return ""


def login(context: CallContext) -> str:
    layers = _config_layers(context)
    model = _setting(layers, "small_model") or _usual_model(context, _setting(layers, "model"))
    provider, _, _ = model.partition("/")
    if not provider:
        return "the login of OpenCode's default provider"
    key = _setting(layers, "provider", provider, "options", "apiKey")
    if key:
        variable = re.fullmatch(r"\{env:(\w+)\}", key)
        return f"the API key in {variable[1]}" if variable else f"the API key for {provider} in OpenCode's config"
    stored = read_config(context.env_path("XDG_DATA_HOME", ".local/share") / "opencode/auth.json", "json")
    kind = dig(stored, provider, "type")
    if kind == "oauth":
        return f"{SUBSCRIPTION_LOGIN} for {provider}"
    if kind:
        return f"OpenCode's stored API key for {provider}"
    name = re.sub(r"\W", "_", provider).upper() + "_API_KEY"
    return describe_api_key(context.environment, name) or f"OpenCode's login for {provider}"


HEADLESS = Headless(
    programs=("opencode",),
    ask=ask,
    cheap_model=cheap_model,
    cheap_phrase="OpenCode's small model, else its usual one",
    login=login,
    how_to_log_in="Run `opencode auth login`, or correct its provider's key.",
    subscriptions=(SUBSCRIPTION_LOGIN,),
)
