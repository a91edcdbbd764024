"""Aider with one message, in ask mode and outside git."""

import os
import re

import yaml

from sla.agents.calls import Answer, Headless, Job, Output, Surroundings, settings
from sla.agents.splice.yaml_edits import as_list
from sla.runtime import files

from . import borrowed

OFF = (
    *("git", "auto-commits", "auto-lint", "auto-test", "suggest-shell-commands", "detect-urls", "notifications"),
    *("restore-chat-history", "pretty", "fancy-input", "check-update", "analytics", "show-release-notes"),
    *("show-model-warnings", "gui", "copy-paste", "watch-files", "cache-prompts"),
)
# These outrank the home config.
OPTIONS = (
    *(f"--no-{name}" for name in OFF),
    *(f"--{name}=" for name in ("load", "test-cmd", "apply", "message")),
    *(f"--{name}={os.devnull}" for name in ("read", "file", "chat-history-file", "input-history-file")),
    *("--chat-mode=ask", "--map-tokens=0", "--dry-run", "--encoding=utf-8"),
)
VARIABLES = {
    "BROWSER": "true",
    "PYTHONUNBUFFERED": "1",
    "PYTHONIOENCODING": "utf-8",
    "COLUMNS": "1000",
    # No flag undoes these, and a hook inherits whatever the project's `.env` set.
    **{f"AIDER_{name}": "false" for name in ("TEST", "LINT", "COMMIT", "UPGRADE", "INSTALL_MAIN_BRANCH", "VERBOSE")},
}
NO_KEY = r"(?m)^(?:No LLM model was specified|The specified model .* requires an OpenRouter API key).*"
STATUSES = {"Authentication": 401, "PermissionDenied": 403, "NotFound": 404, "RateLimit": 429, "BadRequest": 400}


def _is_hopeless(output: Output) -> bool:
    """Without a key it offers a login in the browser, and it retries a 429 for over a minute."""
    return bool(re.search(NO_KEY, output.stdout)) or len(re.findall(r"(?m)^Retrying in [\d.]+ sec", output.stdout)) > 1


def _run(job: Job, *arguments: str) -> Output:
    config = borrowed.config(job.around)
    dotenv = "".join(f"{name}={value}\n" for name, value in borrowed.dotenv(job.around).items())
    texts = {borrowed.CONFIG: yaml.safe_dump(config) if config else "", ".env": dotenv}
    for name, text in (texts | borrowed.model_files(job.around)).items():
        if text:
            (job.folder / name).write_text(text, encoding="utf-8")
    # The end of its input would mean yes to any question.
    return job.run(*OPTIONS, *arguments, stdin="n\n" * 50, variables=VARIABLES, give_up=_is_hopeless)


def cheap_model(job: Job) -> str:
    """Its weak model, which it names at its start where that is not the main one."""
    output = _run(job, "--exit", f"--llm-history-file={os.devnull}")
    found = re.search(r"(?m)^Weak model: (\S+)", output.stdout)
    return found[1] if found else ""


def ask(job: Job, model: str) -> Answer:
    # What it prints is wrapped and decorated, but its log has the reply as it came.
    log = job.file("log.txt", "")
    message = job.file("message.txt", job.prompt)
    output = _run(job, f"--message-file={message}", f"--llm-history-file={log}", *([f"--model={model}"] * bool(model)))
    _, *responses = re.split(r"(?m)^LLM RESPONSE .*", files.read_text(log))
    text = "\n".join(re.findall(r"(?m)^ASSISTANT ?(.*)", responses[-1])) if responses else ""
    # It exits 0 whatever the model's server said.
    if output.code != 0 or not text.strip():
        return _failure(output)
    counts = re.findall(r"(?m)^Tokens: ([\d.]+k?) sent.*? ([\d.]+k?) received", output.stdout)
    sent, received = map(_number, counts[-1]) if counts else (0, 0)
    return Answer(text, tokens_in=sent, tokens_out=received)


def _number(rounded: str) -> int:
    return round(float(rounded.rstrip("k")) * (1000 if rounded.endswith("k") else 1))


def _failure(output: Output) -> Answer:
    if found := re.search(NO_KEY, output.stdout):
        return Answer(error=found[0], status=401)
    if errors := re.findall(r"(?m)^(litellm\.(\w+?)(?:Error)?:.*)", output.stdout):
        return Answer(error=errors[-1][0], status=STATUSES.get(errors[-1][1], 0))
    if found := re.search(r"(?m)^.*(?:token limit|Empty response).*", output.stdout):
        return Answer(error=found[0])
    # Its usage text comes first, and names every kind of key.
    return Answer(error=output.complaint.splitlines()[-1])


def login(around: Surroundings) -> str:
    config = settings(around.home / borrowed.CONFIG, "yaml") | borrowed.config(around)
    home_dotenv = files.read_text(str(around.home / ".env")) if (around.home / ".env").is_file() else ""
    dotenv = borrowed.assignments(home_dotenv) | borrowed.dotenv(around)
    variables = {**around.environment, **dotenv}
    model = str(variables.get("AIDER_MODEL") or config.get("model") or "").strip("\"' ")
    entries = as_list(config.get("api-key")) + as_list(config.get("set-env"))
    named = {str(entry).partition("=")[0].strip().lower() for entry in entries}
    for provider in _providers(model):
        name = f"{provider.upper()}_API_KEY"
        if config.get(f"{provider}-api-key") or named & {provider, name.lower()}:
            return f"the {provider} API key in {borrowed.CONFIG}"
        for each in (f"AIDER_{name}", name):
            if variables.get(each):
                return f"the API key in {each}" + (", from .env" if each in dotenv else "")
    return "whatever key Aider has for its model"


def _providers(model: str) -> list[str]:
    """With no model set, Aider takes the first of these that has a key."""
    families = {
        "openrouter": "^openrouter/",
        "anthropic": "claude|sonnet|opus|haiku",
        "deepseek": "deepseek|^r1$",
        "openai": r"gpt|^o\d|^4",
        "gemini": "gemini|flash",
    }
    if prefix := re.match(r"(\w+)/", model):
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
