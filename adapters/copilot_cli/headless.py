"""Makes a model call with Copilot CLI, in a temporary home that holds only the login.

No flag turns off its hooks, its MCP servers or the saving of the session.
"""

import json
import re
from itertools import zip_longest
from pathlib import Path

from sla.agents.calls import (
    Answer,
    CallContext,
    Headless,
    Job,
    UnsafeProgramError,
    describe_api_key,
    dig,
    model_option,
    read_config,
    sum_counts,
)
from sla.runtime import agent_files, turns
from sla.runtime.protocol import table

from .hooks import transcript_of

# The keys that are copied from config.json and settings.json. The token itself is usually in the system's keychain.
KEPT = (
    "loggedInUsers",
    "lastLoggedInUser",
    "copilotTokens",
    "authTokens",
    "storeTokenPlaintext",
    "logged_in_users",
    "last_logged_in_user",
    "copilot_tokens",
    "model",
    "proxyUrl",
    "proxyKerberosServicePrincipal",
)
PROVIDERS = "providers.json"
# Vendors put these words in the names of their small models, whatever the version.
SMALL_FAMILIES = ("luna", "haiku", "flash", "mini", "nano")
STORED_LOGIN = "Copilot CLI's GitHub login"
TOKEN_LOGIN = "the GitHub token"


def _config(context: CallContext) -> Path:
    return context.env_path("COPILOT_HOME", ".copilot")


def _has_own_provider(context: CallContext) -> bool:
    return bool(context.environment.get("COPILOT_PROVIDER_BASE_URL")) or (_config(context) / PROVIDERS).is_file()


def _was_with_own_provider(context: CallContext) -> bool:
    """Whether the project's latest turn, or one that waits for review, went to a provider other than GitHub.

    If there is no project, or it has no turns, the latest turn in any project decides.
    """
    if not context.used_here:
        return False
    profile = context.workspace.profile
    project = context.workspace.locate(str(context.project)).project
    candidates = []
    waiting = []
    if project:
        prefix = turns.prefix(project.id, "copilot-cli")
        candidates = turns.turn_files(profile, prefix)
        waiting = turns.turn_files(profile, prefix, turns.WAITING)
    if not candidates:
        candidates = [path for path in turns.turn_files(profile) if ".copilot-cli." in Path(path).name]
    latest = [path for _, path in sorted(turns.ages(candidates))[:1]]
    transcripts = set()
    for path in latest + waiting:
        turn = turns.read(profile, path)
        if turn:
            transcripts.add(transcript_of(turn["conversation"]))
    return any(b'"isByok":true' in agent_files.read_tail(path) for path in transcripts)


def _make_home(job: Job) -> str:
    (job.scratch / "home").mkdir(exist_ok=True)
    for name in ("config.json", "settings.json"):
        own = read_config(_config(job.context) / name, "jsonc")
        job.file(f"home/{name}", json.dumps({key: own[key] for key in KEPT if key in own}))
    job.copy_to_scratch("home", _config(job.context) / PROVIDERS)
    return str(job.scratch / "home")


def _small_models(help_text: str) -> list[str]:
    """List the small models in the help text, newest of each family first. Retired ones stay listed for a while."""
    section = help_text.partition("`model`:")[2].partition("`:")[0]
    names = re.findall(r'(?m)^ +- "(\w[\w.-]*)"', section)
    names.sort(key=lambda name: [int(number) for number in re.findall(r"\d+", name)], reverse=True)
    families = [[name for name in names if family in name.split("-")] for family in SMALL_FAMILIES]
    return [name for generation in zip_longest(*families) for name in generation if name]


def cheap_model(job: Job) -> str:
    """Pick a small model from Copilot CLI's help. Only a refusal shows that the login may not use it."""
    if _has_own_provider(job.context):
        return ""
    if "models" not in job.notes:
        variables = {"COPILOT_HOME": _make_home(job), "COPILOT_AUTO_UPDATE": "false"}
        job.notes["models"] = _small_models(job.run("help", "config", variables=variables).stdout)
    return next((name for name in job.notes["models"] if name not in job.refused), "")


def ask(job: Job, model: str) -> Answer:
    # Copilot CLI hides a custom provider's variables from its hooks, and without them the call would go to GitHub.
    if not _has_own_provider(job.context) and _was_with_own_provider(job.context):
        raise UnsafeProgramError(
            "Copilot CLI was last used with a provider of your own, whose variables this run lacks. "
            "Run `sla review` where they are set, or set review.agent or review.command."
        )
    usage = job.scratch / "usage.json"
    # An empty list would leave all tools on, so this names a tool that does not exist.
    arguments = ["--available-tools=none", "--no-custom-instructions", "--disable-builtin-mcps", "--no-ask-user"]
    arguments += ["--no-auto-update", "--no-remote-export", "--output-format=json", f"--usage-output-file={usage}"]
    variables = {"COPILOT_HOME": _make_home(job), "COPILOT_ALLOW_ALL": "false"}
    output = job.run(*arguments, *model_option(model), stdin=job.prompt, variables=variables)
    last = {record.get("type"): record.get("data") for record in output.records()}
    if output.code != 0 or "session.error" in last or "assistant.message" not in last:
        error = last.get("session.error")
        return Answer(error=str(dig(error, "message") or output.complaint), status=sum_counts(error, "statusCode"))
    counts = [dig(metrics, "usage") for metrics in table(read_config(usage, "json"), "modelMetrics").values()]
    return Answer(
        str(dig(last, "assistant.message", "content") or ""),
        tokens_in=sum(sum_counts(each, "inputTokens") for each in counts),
        tokens_out=sum(sum_counts(each, "outputTokens") for each in counts),
    )


def login(context: CallContext) -> str:
    if _has_own_provider(context) or _was_with_own_provider(context):
        key = describe_api_key(context.environment, "COPILOT_PROVIDER_BEARER_TOKEN", "COPILOT_PROVIDER_API_KEY")
        return key or "the provider that Copilot CLI is set to use"
    tokens = [name for name in ("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN") if context.environment.get(name)]
    return f"{TOKEN_LOGIN} in {tokens[0]}" if tokens else STORED_LOGIN


HEADLESS = Headless(
    programs=("copilot",),
    ask=ask,
    cheap_model=cheap_model,
    cheap_phrase="a small model on its list, or with a provider of your own its usual model",
    login=login,
    how_to_log_in="Run `copilot login`, or correct its token or its provider's key.",
    subscriptions=(STORED_LOGIN, TOKEN_LOGIN),
    child_variables=(
        "COPILOT_PROJECT_DIR",
        "COPILOT_HOOK_DIR",
        "COPILOT_LOADER_PID",
        "COPILOT_CLI_BINARY_VERSION",
        "COPILOT_CLI_RESOLVED_DIST_DIR",
    ),
)
