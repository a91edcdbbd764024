"""Claude Code in print mode. `--bare` would be simpler, but it loses a subscription's login."""

import json

from sla.agents.calls import SYSTEM_PROMPT, Answer, Headless, Job, Surroundings, dig, key_in, settings, total

VARIABLES = {
    # The same as `--safe-mode`, which older versions reject. For those, the flags and variables below do its work.
    "CLAUDE_CODE_SAFE_MODE": "1",
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    # Or an `@file` in the prompt is read and sent, even with no tools.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    # The default is three minutes of retries, even for a 401.
    "CLAUDE_CODE_MAX_RETRIES": "2",
    # Ignored for a model that has no such setting.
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
    # `env` in the user's settings would outrank the variables, and this file outranks those settings.
    overrides = job.file("settings.json", json.dumps({"disableAllHooks": True, "env": VARIABLES}))
    output = job.run(
        *("-p", "--tools", "", "--no-session-persistence", "--strict-mcp-config", "--disable-slash-commands"),
        *("--settings", overrides, "--system-prompt", SYSTEM_PROMPT, "--output-format", "json"),
        *(("--model", model) if model else ()),
        stdin=job.prompt,
        variables=VARIABLES,
    )
    result = next((record for record in reversed(output.records()) if record.get("type") == "result"), None)
    if not result:
        return Answer(error=output.complaint)
    text, usage = str(result.get("result") or ""), result.get("usage")
    has_failed = result.get("is_error") or output.code != 0
    return Answer(
        text,
        error=(text or str(result.get("errors") or output.complaint)) if has_failed else "",
        status=total(result, "api_error_status"),
        tokens_in=total(usage, "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"),
        tokens_out=total(usage, "output_tokens"),
    )


def login(around: Surroundings) -> str:
    """In the order of https://code.claude.com/docs/en/authentication. In print mode a key beats the subscription."""
    own = settings(around.moved_by("CLAUDE_CONFIG_DIR", ".claude") / "settings.json", "json")
    variables = {**around.environment, **(own["env"] if isinstance(own.get("env"), dict) else {})}
    for name, cloud in CLOUDS.items():
        if str(variables.get(name, "")).lower() not in ("", "0", "false"):
            return cloud
    if key := key_in(variables, "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"):
        return key
    if own.get("apiKeyHelper"):
        return "the API key from Claude Code's apiKeyHelper"
    if variables.get("CLAUDE_CODE_OAUTH_TOKEN"):
        return SUBSCRIPTION_TOKEN
    state = settings(around.moved_by("CLAUDE_CONFIG_DIR", "") / ".claude.json", "json")
    if state.get("primaryApiKey") or dig(state, "oauthAccount", "billingType") == "prepaid":
        return "Claude Code's Console login, billed by use"
    return SUBSCRIPTION_LOGIN


HEADLESS = Headless(
    programs=("claude",),
    ask=ask,
    # An alias, which Claude Code points at the current model of that size.
    cheap_model=lambda job: "haiku",
    cheap_phrase="haiku",
    login=login,
    how_to_log_in="Run `claude` and log in, or correct ANTHROPIC_API_KEY.",
    subscriptions=(SUBSCRIPTION_LOGIN, SUBSCRIPTION_TOKEN),
    marks=(
        *("CLAUDE_CODE_SESSION_ATTENDED", "CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_SSE_PORT", "CLAUDE_CODE_EXECPATH"),
        *("CLAUDE_PROJECT_DIR", "CLAUDE_ENV_FILE", "CLAUDE_PID", "CLAUDE_EFFORT", "CLAUDE_CODE_CHILD_NOTES_DIR"),
        *("CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN", "CLAUDE_CODE_STARTER_READS_FOLDER_SETTINGS"),
    ),
)
