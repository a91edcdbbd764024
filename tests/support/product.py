"""Short ways to use sla in a sandbox, as a person, a model or an agent's hook would."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from sla import agents as adapters

DATA = Path(__file__).parent.parent / "data"
ALL_AGENTS = tuple(adapters.names())
AS_MODEL = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "talk"}


def rows(name):
    return [json.loads(line) for line in (DATA / name).read_text(encoding="utf-8").splitlines()]


def init(box, *agents, args=(), **options):
    named = [f"--agent={agent}" for agent in agents or ["claude-code"]]
    return box.sla("init", "--yes", *named, *args, **options)


def remember(box, text, *args, **options):
    """Returns the id."""
    return box.json("remember", text, *args, **options)["id"]


def texts(box, *args, **options):
    return [fact["text"] for fact in box.json("list", *args, **options)]


def fails(box, *args, **options):
    """Returns the error, which must be a sentence and no traceback."""
    __tracebackhide__ = True
    done = box.sla(*args, check=False, **options)
    assert done.returncode == 1, done
    assert done.stderr.count("Error: ") == 1 and "Traceback" not in done.stderr and "a bug in sla" not in done.stderr
    return done.stderr


def at_terminal(box, *args, **options):
    terminal = box.terminal("sla", *args, **options)
    assert terminal.finish() == 0, terminal.screen()
    return terminal.screen()


def entry(agent, event):
    return f'"${{SLA_HOME:-$HOME/.sla}}/hook" {agent} {event} 2>/dev/null || true'


def hook(box, agent, event, *, cwd=None, env=None, **payload):
    """Run a hook entry as its agent does, and return the parsed reply."""
    folder = str(cwd or box.project)
    given = {"cwd": folder, "workspace_roots": [folder], "session_id": "talk", "conversation_id": "talk", **payload}
    options = {"input": json.dumps(given), "cwd": cwd, "env": env}
    done = box.forked_hook(agent, event, **options) or box.run("sh", "-c", entry(agent, event), **options)
    assert done.stdout.isascii()
    return json.loads(done.stdout or "null")


def told(box, event="SessionStart", **payload):
    """What Claude Code's model is given at this event."""
    reply = hook(box, "claude-code", event, **payload)
    return reply["hookSpecificOutput"]["additionalContext"] if reply else ""


def say(box, prompt, **payload):
    return told(box, "UserPromptSubmit", prompt=prompt, **payload)


def profile(box):
    return box.home / ".sla/profiles/default"


def facts_folder(box):
    (folder,) = profile(box).glob("projects/*/memory")
    return folder


def queued(box):
    paths = sorted(profile(box).glob("queue/*/*.json"), key=lambda path: path.stat().st_mtime_ns)
    return [json.loads(path.read_text())["text"] for path in paths]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read(path):
    return path.read_bytes().decode()


def tree(root, *, without=(".sla",)):
    """Every folder, link and file below `root`, with modes and bytes. Git's index changes by being looked at."""
    found = {}
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [name for name in subfolders if name not in without]
        for path in (Path(folder, name) for name in subfolders + names if name not in (*without, "index")):
            content = os.readlink(path) if path.is_symlink() else path.read_bytes() if path.is_file() else None
            found[str(path.relative_to(root))] = (path.lstat().st_mode, content)
    return found


def files_holding(root, text):
    return [path for path, (_, content) in tree(root, without=()).items() if text.encode() in _bytes(content)]


def _bytes(content):
    return content if isinstance(content, bytes) else b""


def with_mounts(box, setup, command, **options):
    """Run a shell command in a mount namespace of its own. Modes would not stop root, but mounts do."""
    if subprocess.run("unshare -rm true", shell=True, capture_output=True).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("this machine allows no mount namespace")
    return box.run("unshare", "-rm", "sh", "-c", f"{setup} || exit 99; {command}", check=False, **options)


def read_only(box, folder, command, **options):
    setup = 'mount --bind "$RO" "$RO" && mount -o remount,bind,ro "$RO"'
    return with_mounts(box, setup, command, env={"RO": folder, **options.pop("env", {})}, **options)
