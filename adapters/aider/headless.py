"""Makes a model call by running Aider with one message, in ask mode and outside git."""

import os
import re

import yaml

from sla.agents.calls import Answer, CallContext, Headless, Job, Output, model_option, read_config
from sla.agents.splice.yaml_edits import as_list
from sla.runtime import files

from . import borrowed

OFF = (
    "git",
    "auto-commits",
    "auto-lint",
    "auto-test",
    "suggest-shell-commands",
    "detect-urls",
    "notifications",
    "restore-chat-history",
    "pretty",
    "fancy-input",
    "check-update",
    "analytics",
    "show-release-notes",
    "show-model-warnings",
    "gui",
    "copy-paste",
    "watch-files",
    "cache-prompts",
)
# These options override the user's home config.
OPTIONS = (
    *(f"--no-{name}" for name in OFF),
    *(f"--{name}=" for name in ("load", "test-cmd", "apply", "message")),
    *(f"--{name}={os.devnull}" for name in ("read", "file", "chat-history-file", "input-history-file")),
    "--chat-mode=ask",
    "--map-tokens=0",
    "--dry-run",
    "--encoding=utf-8",
)
VARIABLES = {
    "BROWSER": "true",
    "PYTHONUNBUFFERED": "1",
    "PYTHONIOENCODING": "utf-8",
    "COLUMNS": "1000",
    # No flag overrides these variables, and a hook inherits whatever the project's `.env` has set.
    **{f"AIDER_{name}": "false" for name in ("TEST", "LINT", "COMMIT", "UPGRADE", "INSTALL_MAIN_BRANCH", "VERBOSE")},
}
NO_KEY = r"(?m)^(?:No LLM model was specified|The specified model .* requires an OpenRouter API key).*"
STATUSES = {"Authentication": 401, "PermissionDenied": 403, "NotFound": 404, "RateLimit": 429, "BadRequest": 400}


def _is_hopeless(output: Output) -> bool:
    """Whether to stop Aider early. Without a key it offers a browser login, and it retries a 429 for over a minute."""
    retries = re.findall(r"(?m)^Retrying in [\d.]+ sec", output.stdout)
    return bool(re.search(NO_KEY, output.stdout)) or len(retries) > 1


def _run(job: Job, *arguments: str) -> Output:
    config = borrowed.config(job.context)
    dotenv = "".join(f"{name}={value}\n" for name, value in borrowed.dotenv(job.context).items())
    texts = {borrowed.CONFIG: yaml.safe_dump(config) if config else "", ".env": dotenv}
    for name, text in (texts | borrowed.model_files(job.context)).items():
        if text:
            (job.folder / name).write_text(text, encoding="utf-8")
    # At the end of its input Aider would answer yes to any question, so it is given plenty of noes.
    return job.run(*OPTIONS, *arguments, stdin="n\n" * 50, variables=VARIABLES, give_up=_is_hopeless)


def cheap_model(job: Job) -> str:
    """Return Aider's weak model, which it prints at its start if that differs from the main model."""
    output = _run(job, "--exit", f"--llm-history-file={os.devnull}")
    found = re.search(r"(?m)^Weak model: (\S+)", output.stdout)
    return found[1] if found else ""


def ask(job: Job, model: str) -> Answer:
    # Aider wraps and decorates what it prints, but its log has the reply unchanged.
    log = job.file("log.txt", "")
    message = job.file("message.txt", job.prompt)
    output = _run(job, f"--message-file={message}", f"--llm-history-file={log}", *model_option(model))
    text = _last_reply(files.read_text(log))
    # Aider exits with 0 even when the model's server returned an error.
    if output.code != 0 or not text.strip():
        return _failure(output)
    counts = re.findall(r"(?m)^Tokens: ([\d.]+k?) sent.*? ([\d.]+k?) received", output.stdout)
    if not counts:
        return Answer(text)
    sent, received = counts[-1]
    return Answer(text, tokens_in=_number(sent), tokens_out=_number(received))


def _last_reply(log: str) -> str:
    _, *responses = re.split(r"(?m)^LLM RESPONSE .*", log)
    if not responses:
        return ""
    return "\n".join(re.findall(r"(?m)^ASSISTANT ?(.*)", responses[-1]))


def _number(rounded: str) -> int:
    if rounded.endswith("k"):
        return round(float(rounded.removesuffix("k")) * 1000)
    return round(float(rounded))


def _failure(output: Output) -> Answer:
    no_key = re.search(NO_KEY, output.stdout)
    if no_key:
        return Answer(error=no_key[0], status=401)
    api_errors = re.findall(r"(?m)^(litellm\.(\w+?)(?:Error)?:.*)", output.stdout)
    if api_errors:
        message, kind = api_errors[-1]
        return Answer(error=message, status=STATUSES.get(kind, 0))
    bad_reply = re.search(r"(?m)^.*(?:token limit|Empty response).*", output.stdout)
    if bad_reply:
        return Answer(error=bad_reply[0])
    # Only the last line is the error. The usage text before it mentions API keys, and would pass for a login failure.
    return Answer(error=output.complaint.splitlines()[-1])


def login(context: CallContext) -> str:
    config = read_config(context.home / borrowed.CONFIG, "yaml") | borrowed.config(context)
    home_dotenv = files.read_text(str(context.home / ".env")) if (context.home / ".env").is_file() else ""
    dotenv = borrowed.assignments(home_dotenv) | borrowed.dotenv(context)
    variables = {**context.environment, **dotenv}
    model = str(variables.get("AIDER_MODEL") or config.get("model") or "").strip("\"' ")
    entries = as_list(config.get("api-key")) + as_list(config.get("set-env"))
    named = {str(entry).partition("=")[0].strip().lower() for entry in entries}
    for provider in _providers(model):
        name = f"{provider.upper()}_API_KEY"
        if config.get(f"{provider}-api-key") or named & {provider, name.lower()}:
            return f"the {provider} API key in {borrowed.CONFIG}"
        for variable in (f"AIDER_{name}", name):
            if variables.get(variable):
                origin = ", from .env" if variable in dotenv else ""
                return f"the API key in {variable}{origin}"
    return "whatever key Aider has for its model"


def _providers(model: str) -> list[str]:
    """Return the providers that may serve the model. With no model set, Aider takes the first that has a key."""
    families = {
        "openrouter": "^openrouter/",
        "anthropic": "claude|sonnet|opus|haiku",
        "deepseek": "deepseek|^r1$",
        "openai": r"gpt|^o\d|^4",
        "gemini": "gemini|flash",
    }
    prefix = re.match(r"(\w+)/", model)
    if prefix:
        return [prefix[1]]
    return [provider for provider, pattern in families.items() if not model or re.search(pattern, model)]


HEADLESS = Headless(
    programs=("aider",),
    ask=ask,
    cheap_model=cheap_model,
    cheap_phrase="Aider's weak model, else its usual one",
    login=login,
    how_to_log_in="Give Aider a model and its key in .aider.conf.yml, .env or the environment.",
)
