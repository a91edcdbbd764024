"""The real agents, set up in a sandbox to talk to the scripted model, with their default permissions.

Their settings go into the sandbox's environment, so a hook or `sla` itself can start the same agent. Only Codex
and Gemini CLI need a config file that `sla init` may edit too.
"""

import json
import threading
from dataclasses import dataclass, replace

import tomlkit

from sla.agents import adapter, capabilities, names
from tests.support.product import write
from tests.support.replies import Run, Say, Tool
from tests.support.tools import need

# More than any model's context holds, which makes an agent compact.
OVERFULL = 5_000_000
# Aider's own script, but without the garbage collector, which keeps going through all that Aider imports.
AIDER_SCRIPT = """
import atexit, gc, sys
gc.disable()
atexit.register(gc.freeze)
from aider.main import main
sys.exit(main())
"""


def real(capability="context"):
    """The agents whose adapters say that they are run for real, and have this capability."""
    return [name for name in names() if adapter(name).tested_with and capabilities.of(name)[capability]]


@dataclass
class Result:
    """One run of an agent: its main requests, its side requests, and what it printed on both streams."""

    requests: list
    side: list
    output: str

    @property
    def first(self):
        assert self.requests, f"the agent sent no main request\n{self.output}"
        return self.requests[0]

    @property
    def last(self):
        assert self.requests, f"the agent sent no main request\n{self.output}"
        return self.requests[-1]


class Agent:
    program = None

    def __init__(self, box, model):
        self.box, self.model = box, model
        box.link(need(self.program))

    def _run(self, args, typed, replies, cwd, env):
        __tracebackhide__ = True
        start = len(self.model.requests)
        self.model.script(*replies)
        try:
            done = self.box.run(self.program, *args, input=typed, cwd=cwd, env=env, timeout=300)
            unused = list(self.model.pending)
        finally:
            self.model.pending.clear()
        output = done.stdout + done.stderr
        assert not unused, f"{self.program} ended without asking for {unused}\n{output}"
        seen = self.model.requests[start:]
        return Result([one for one in seen if one.main], [one for one in seen if not one.main], output)


class ClaudeCode(Agent):
    program = "claude"

    def __init__(self, box, model):
        super().__init__(box, model)
        box.env.update(
            ANTHROPIC_BASE_URL=model.url,
            ANTHROPIC_API_KEY="dummy-key",
            CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
            DISABLE_AUTOUPDATER="1",
            DISABLE_TELEMETRY="1",
            DISABLE_ERROR_REPORTING="1",
            CLAUDE_CODE_TMPDIR=str(box.tmp),
        )
        # Its request for a summary offers all tools, so it would pass for a main one.
        model.aside("CRITICAL: Respond with TEXT ONLY", Say("<summary>We talked.</summary>"))

    def ask(self, prompt, *replies, cwd=None, env=None, args=(), resume=False):
        return self._run(["-p", *(["--continue"] if resume else []), *args], prompt, replies, cwd, env)

    def compact(self, cwd=None):
        """Compact the last conversation. Its final reply survives."""
        return self.ask("/compact", cwd=cwd, resume=True)

    def subagent(self, task, *replies, kind="general-purpose", **options):
        """Have the model delegate a task. The replies and the result's requests are the subagent's own."""
        call = {"description": "Do a task", "prompt": task, "subagent_type": kind, "run_in_background": False}
        prompt = "Hand the task to a subagent."
        whole = self.ask(prompt, Tool("Agent", call), *replies, **options)
        return replace(whole, requests=[request for request in whole.requests if prompt not in request.text])


class Codex(Agent):
    program = "codex"

    def __init__(self, box, model):
        super().__init__(box, model)
        box.env["MOCK_KEY"] = "dummy"
        provider = {"name": "mock", "base_url": f"{model.url}/v1", "env_key": "MOCK_KEY", "wire_api": "responses"}
        self.configure(
            {
                "model": "gpt-5.5",
                "model_provider": "mock",
                "check_for_update_on_startup": False,
                "model_providers": {"mock": {**provider, "request_max_retries": 0, "stream_max_retries": 0}},
                "analytics": {"enabled": False},
                "feedback": {"enabled": False},
                "otel": {"metrics_exporter": "none"},
                "features": {"plugins": False, "apps": False, "daemon_auto_start": False, "daemon_updates": False},
            }
        )
        self.trust(box.project)

    def configure(self, settings):
        """Merge settings into the user's config.toml."""
        path = self.box.home / ".codex/config.toml"
        path.parent.mkdir(exist_ok=True)
        config = tomlkit.parse(path.read_text(encoding="utf-8") if path.exists() else "")
        path.write_text(tomlkit.dumps(_merge(config, settings)), encoding="utf-8")

    def trust(self, folder):
        self.configure({"projects": {str(folder): {"trust_level": "trusted"}}})

    def ask(self, prompt, *replies, cwd=None, env=None, args=(), resume=False):
        self.trust(cwd or self.box.project)
        return self._run(["exec", *args, *(["resume", "--last"] if resume else []), "-"], prompt, replies, cwd, env)

    def compact(self, cwd=None):
        """Compact in the middle of one more turn, whose `last` request follows it. The user's messages survive."""
        return self.ask("Go on.", Run("true", tokens=OVERFULL), cwd=cwd, resume=True)

    def hooks(self, cwd=None):
        """Codex's own list of the hooks it found, each with `key`, `currentHash` and `trustStatus`."""
        cwd = cwd or self.box.project
        self.trust(cwd)
        with self.box.start("codex", "app-server", cwd=cwd) as server:
            watchdog = threading.Timer(60, server.terminate)
            watchdog.start()
            try:
                _call(server, "initialize", {"clientInfo": {"name": "tests", "version": "0"}})
                return _call(server, "hooks/list", {"cwds": [str(cwd)]})["data"][0]["hooks"]
            finally:
                server.communicate()
                watchdog.cancel()

    def approve_hooks(self, cwd=None):
        """Record what Codex records when the user trusts all hooks."""
        hooks = self.hooks(cwd)
        assert hooks, "Codex found no hook to approve"
        self.configure({"hooks": {"state": {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in hooks}}})


class OpenCode(Agent):
    program = "opencode"

    def __init__(self, box, model):
        super().__init__(box, model)
        box.env.update(
            OPENCODE_CONFIG=str(box.root / "opencode-mock.json"),
            OPENCODE_DISABLE_AUTOUPDATE="1",
            OPENCODE_DISABLE_MODELS_FETCH="1",
            OPENCODE_DISABLE_LSP_DOWNLOAD="1",
            OPENCODE_DISABLE_DEFAULT_PLUGINS="1",
            # Its built-in list of all providers' models takes it seconds to go through.
            OPENCODE_MODELS_PATH=str(write(box.root / "opencode-models.json", "{}")),
            # With a plugin present it waits for an npm install: a registry that answers 404 ends that at once.
            npm_config_registry=model.url,
        )
        # As after its first start, so that it does not load npm for its own config folder.
        installed = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
        lock_file = write(box.home / ".config/opencode/package-lock.json", json.dumps(installed))
        lock_file.with_name("node_modules").mkdir(exist_ok=True)
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{model.url}/v1", "apiKey": "dummy"},
            "models": {"main": {"limit": {"context": 200_000, "output": 8000}}, "small": {}},
        }
        self._config = {}
        self.configure(
            {
                "model": "mock/main",
                "small_model": "mock/small",
                "autoupdate": False,
                "share": "disabled",
                "enabled_providers": ["mock"],
                "provider": {"mock": provider},
            }
        )

    def configure(self, settings):
        """Merge settings, such as `permission`, into the user's config."""
        text = json.dumps(_merge(self._config, settings))
        (self.box.root / "opencode-mock.json").write_text(text, encoding="utf-8")

    def ask(self, prompt, *replies, cwd=None, env=None, args=(), resume=False):
        return self._run(["run", *(["--continue"] if resume else []), *args], prompt, replies, cwd, env)

    def compact(self, cwd=None):
        """Compact at the end of one more turn, whose `last` request follows it."""
        return self.ask("Go on.", Say("OK", tokens=OVERFULL), cwd=cwd, resume=True)


class Aider(Agent):
    program = "aider"

    def __init__(self, box, model):
        super().__init__(box, model)
        (box.bin / "aider").unlink()
        python = need("aider").resolve().with_name("python")
        write(box.bin / "aider", f"#!{python}\n{AIDER_SCRIPT}").chmod(0o755)
        box.env.update(
            OPENAI_API_KEY="dummy",
            OPENAI_API_BASE=f"{model.url}/v1",
            AIDER_MODEL="openai/gpt-4o",
            AIDER_ANALYTICS="false",
            AIDER_CHECK_UPDATE="false",
            AIDER_SHOW_RELEASE_NOTES="false",
            AIDER_SHOW_MODEL_WARNINGS="false",
            LITELLM_LOCAL_MODEL_COST_MAP="True",
            BROWSER="true",
        )
        # A fresh price list, so that Aider fetches none.
        prices = box.home / ".aider/caches/model_prices_and_context_window.json"
        prices.parent.mkdir(parents=True, exist_ok=True)
        entry = {"litellm_provider": "openai", "mode": "chat", "max_input_tokens": 128_000, "max_output_tokens": 16_384}
        prices.write_text(json.dumps({"gpt-4o": entry, "gpt-4o-mini": entry}), encoding="utf-8")

    def ask(self, prompt, *replies, cwd=None, env=None, args=()):
        """Type one line, or a list of them. A question of Aider's takes the next line, or its default at the end."""
        lines = [prompt] if isinstance(prompt, str) else prompt
        return self._run(["--no-gitignore", *args], "".join(f"{line}\n" for line in lines), replies, cwd, env)


class GeminiCli(Agent):
    program = "gemini"

    def __init__(self, box, model):
        super().__init__(box, model)
        box.env.update(
            GEMINI_API_KEY="dummy-key",
            GOOGLE_GEMINI_BASE_URL=model.url,
            GEMINI_MODEL="gemini-2.5-pro",
            GEMINI_CLI_TRUST_WORKSPACE="true",
            # Otherwise it loads itself twice, to give the second process more memory.
            GEMINI_CLI_NO_RELAUNCH="1",
        )
        self.configure(
            {
                "security": {"auth": {"selectedType": "gemini-api-key"}},
                "privacy": {"usageStatisticsEnabled": False},
                "telemetry": {"enabled": False},
                "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            }
        )

    def configure(self, settings):
        """Merge settings into the user's settings.json."""
        path = self.box.home / ".gemini/settings.json"
        path.parent.mkdir(exist_ok=True)
        config = json.loads(path.read_bytes()) if path.exists() else {}
        path.write_text(json.dumps(_merge(config, settings), indent=2), encoding="utf-8")

    def ask(self, prompt, *replies, cwd=None, env=None, args=(), resume=False):
        return self._run(
            [*(["--resume=latest"] if resume else []), *args, f"--prompt={prompt}"], None, replies, cwd, env
        )


class CopilotCli(Agent):
    program = "copilot"

    def __init__(self, box, model):
        super().__init__(box, model)
        box.env.update(
            COPILOT_OFFLINE="true",
            COPILOT_AUTO_UPDATE="false",
            COPILOT_PROVIDER_BASE_URL=f"{model.url}/v1",
            COPILOT_PROVIDER_API_KEY="dummy-key",
            COPILOT_MODEL="gpt-4o",
            # Its first start unpacks 235 MB, which all sandboxes of a run then share.
            COPILOT_PKG_CACHE_HOME=str(box.root.parent / "copilot-program"),
        )

    def ask(self, prompt, *replies, cwd=None, env=None, args=(), resume=False):
        return self._run([*(["--continue"] if resume else []), *args, f"--prompt={prompt}"], None, replies, cwd, env)


KINDS = {
    "claude-code": ClaudeCode,
    "codex": Codex,
    "opencode": OpenCode,
    "aider": Aider,
    "gemini-cli": GeminiCli,
    "copilot-cli": CopilotCli,
}


class Agents(dict):
    """Sets each agent up when a test first names it."""

    def __init__(self, box, model):
        self.box, self.model = box, model

    def __missing__(self, name):
        self[name] = KINDS[name](self.box, self.model)
        return self[name]


def _merge(config, settings):
    for key, value in settings.items():
        if isinstance(value, dict) and isinstance(config.get(key), dict):
            _merge(config[key], value)
        else:
            config[key] = value
    return config


def _call(server, method, params):
    print(json.dumps({"id": method, "method": method, "params": params}), file=server.stdin, flush=True)
    for line in server.stdout:
        message = json.loads(line)
        if message.get("id") == method:
            assert "result" in message, message
            return message["result"]
    raise AssertionError(f"codex app-server did not answer {method}\n{server.stderr.read()}")
