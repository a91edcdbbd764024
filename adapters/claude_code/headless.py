"""Makes a model call with Claude Code's print mode. `--bare` would be simpler, but it loses a subscription's login."""

import json

from sla.agents.calls import (
    SYSTEM_PROMPT,
    Answer,
    CallContext,
    Headless,
    Job,
    describe_api_key,
    dig,
    model_option,
    read_config,
    sum_counts,
)
from sla.runtime.protocol import table

VARIABLES = {
    # Without this, an `@file` in the prompt is read and sent, even with no tools.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    # The default is three minutes of retries, even for a 401.
    "CLAUDE_CODE_MAX_RETRIES": "2",
    # A model that has no effort setting ignores this.
    "CLAUDE_CODE_EFFORT_LEVEL": "low",
    "DISABLE_AUTOUPDATER": "1",
}
CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": "your Amazon Bedrock account",
    "CLAUDE_CODE_USE_VERTEX": "your Google Vertex AI account",
    "CLAUDE_CODE_USE_FOUNDRY": "your Microsoft Foundry account",
}
SUBSCRIPTION_LOGIN = "Claude Code's subscription login"
SUBSCRIPTION_TOKEN = "the subscription token in CLAUDE_CODE_OAUTH_TOKEN"


def ask(job: Job, model: str) -> Answer:
    # `env` in the user's settings would override the variables, and this file overrides those settings.
    overrides = job.file("settings.json", json.dumps({"env": VARIABLES}))
    # Safe mode turns off hooks, MCP servers, skills and instruction files.
    arguments = ["-p", "--safe-mode", "--tools", "", "--no-session-persistence", "--output-format", "json"]
    arguments += ["--settings", overrides, "--system-prompt", SYSTEM_PROMPT, *model_option(model)]
    output = job.run(*arguments, stdin=job.prompt, variables=VARIABLES)
    result = output.last_record("result")
    if not result:
        return Answer(error=output.complaint)
    text = str(result.get("result") or "")
    error = ""
    if result.get("is_error") or output.code != 0:
        error = text or str(result.get("errors") or output.complaint)
    usage = result.get("usage")
    return Answer(
        text,
        error=error,
        status=sum_counts(result, "api_error_status"),
        tokens_in=sum_counts(usage, "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"),
        tokens_out=sum_counts(usage, "output_tokens"),
    )


def login(context: CallContext) -> str:
    """Describe the login that a call would use, in the order of https://code.claude.com/docs/en/authentication."""
    own = read_config(context.env_path("CLAUDE_CONFIG_DIR", ".claude") / "settings.json", "json")
    variables = {**context.environment, **table(own, "env")}
    for name, cloud in CLOUDS.items():
        if str(variables.get(name, "")).lower() not in ("", "0", "false"):
            return cloud
    key = describe_api_key(variables, "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY")
    if key:
        return key
    if own.get("apiKeyHelper"):
        return "the API key from Claude Code's apiKeyHelper"
    if variables.get("CLAUDE_CODE_OAUTH_TOKEN"):
        return SUBSCRIPTION_TOKEN
    state = read_config(context.env_path("CLAUDE_CONFIG_DIR", "") / ".claude.json", "json")
    if state.get("primaryApiKey") or dig(state, "oauthAccount", "billingType") == "prepaid":
        return "Claude Code's Console login, billed by use"
    return SUBSCRIPTION_LOGIN


HEADLESS = Headless(
    programs=("claude",),
    ask=ask,
    # This is an alias, which Claude Code points at the current model of that size.
    cheap_model=lambda job: "haiku",
    cheap_phrase="haiku",
    login=login,
    how_to_log_in="Run `claude` and log in, or correct ANTHROPIC_API_KEY.",
    subscriptions=(SUBSCRIPTION_LOGIN, SUBSCRIPTION_TOKEN),
    child_variables=(
        "CLAUDE_CODE_SESSION_ATTENDED",
        "CLAUDE_CODE_CHILD_SESSION",
        "CLAUDE_CODE_SSE_PORT",
        "CLAUDE_CODE_EXECPATH",
        "CLAUDE_PROJECT_DIR",
        "CLAUDE_ENV_FILE",
        "CLAUDE_PID",
        "CLAUDE_EFFORT",
        "CLAUDE_CODE_CHILD_NOTES_DIR",
        "CLAUDE_CODE_MESSAGING_SOCKET",
        "CLAUDE_CODE_MESSAGING_TOKEN",
        "CLAUDE_CODE_STARTER_READS_FOLDER_SETTINGS",
    ),
)
