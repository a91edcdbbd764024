"""Aider is wired per checkout, because a home `read:` would print an error in every other project.

For each key the nearest config wins and nothing is merged. So whatever sla's keys hide of the user's is repeated or
chained.
"""

import os
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sla.agents.declarations import Adapter, Feed, Finding, Insert, Probe, Reads, Site, View, Want, hook_command
from sla.agents.splice import Edit, WholeFile, YamlItem, YamlPrefix, YamlValue, yaml_edits
from sla.agents.splice.formats import Format
from sla.core import git, programs
from sla.core.errors import SlaError
from sla.runtime import checkout as checkouts
from sla.runtime import files, ids, paths

CONFIG = ".aider.conf.yml"
# Its model cannot fetch what is left out, so it gets more.
BUDGET = 24_000
LOCAL_CONTEXT = ".sla/local/context.md"
NOTIFY = "notifications-command"
INIT_HERE = "Run `sla init --agent aider` here."


def _call(event: str) -> str:
    # Through `sh`, since at a terminal Aider uses the user's own shell, which may be fish.
    command = hook_command("aider", event)
    return command if os.name == "nt" else f"sh -c {shlex.quote(command)}"


START, TURN_END = _call("start"), _call("turn-end")
THEN = " & " if os.name == "nt" else "; "
# The second is for a user whose own command was switched off, and must stay so.
PREFIXES = {True: TURN_END + THEN, False: f"{TURN_END}{THEN}exit{THEN}"}


def configs(site: Site) -> list[tuple[Path, Format]]:
    return [(folder / CONFIG, "yaml") for folder in (site.home, site.root, Path.cwd())]


def _own(site: Site, path: Path) -> dict[str, Any]:
    """The user's own settings. A moved or cloned config holds sla's lines with no record, so they go by content."""
    text = site.original(path, "yaml") or ""
    for key in ("load", "notifications", NOTIFY):
        text = yaml_edits.without_value(text, key)
    for is_on in (False, True):
        text = YamlPrefix(NOTIFY, PREFIXES[is_on]).remove(text, None)
    own = yaml_edits.load(text) | _behind_bare_lines(site, path)
    return {key: value for key, value in own.items() if value is not None}


def _behind_bare_lines(site: Site, path: Path) -> dict[str, Any]:
    """What the user had, where a tool has stripped the comments that mark sla's lines."""
    if not site.settings(path, "yaml"):
        return {}
    text = files.read_text(str(path))
    for key in ("load", "notifications", NOTIFY):
        text = yaml_edits.without_value(text, key)
    bare, had = yaml_edits.load(text), dict[str, Any]()
    if os.path.dirname(start := str(bare.get("load"))) == paths.home("aider"):
        had["load"] = next(iter(re.findall(r"(?m)^/load (.+)", files.read_text(start))), None)
    if bare.get(NOTIFY) == TURN_END:
        had |= {NOTIFY: None, "notifications": None}
    elif bare.get("notifications") is True and str(bare.get(NOTIFY)).startswith(PREFIXES[False]):
        had["notifications"] = None
    return had


def _start_file(*commands: str, then: object) -> Insert:
    """`/test` is the one command that runs a program without a question."""
    text = "".join(f"{line}\n" for line in [f"/test {START}", *commands, *([f"/load {then}"] if then else [])])
    path = Path(paths.home("aider", f"start-{ids.digest(text)}.txt"))
    return Insert(path, "text", WholeFile(text, owned=True), "what Aider runs at start", 0o600)


def _is_true(value: object) -> bool:
    return str(value).lower() in ("true", "yes", "on", "1")


def _notifications(own: dict[str, Any], inherited: dict[str, Any]) -> list[Edit]:
    settings = {**inherited, **own}
    is_on = _is_true(settings.get("notifications"))
    switch = [] if is_on and "notifications" in own else [YamlValue("notifications", True)]
    if own.get(NOTIFY):
        return [*switch, YamlPrefix(NOTIFY, PREFIXES[is_on])]
    command = f"{TURN_END}{THEN}{settings.get(NOTIFY) or _usual_notice()}" if is_on else TURN_END
    return [*switch, YamlValue(NOTIFY, command)]


def _usual_notice() -> str:
    """What Aider does when notifications are on and it has no command."""
    message = "Aider is waiting for your input"
    if sys.platform == "darwin":
        return f"""osascript -e 'display notification "{message}" with title "Aider"'"""
    if programs.find("notify-send"):
        return f"notify-send Aider '{message}'"
    return "rundll32 user32.dll,MessageBeep" if os.name == "nt" else r"printf '\a' 2>/dev/null >/dev/tty"


def user(site: Site) -> list[Insert]:
    # Aider has no skills, and `/load` is its one way to a command of one's own.
    command = WholeFile("/run sla keeper\n", owned=True)
    keeper = Insert(Path(paths.home("aider", "memory-keeper")), "text", command, "the clean-up, for /load", 0o600)
    if not site.is_global:
        return [keeper]
    config = site.home / CONFIG
    own = _own(site, config)
    start = _start_file(f"/read-only {LOCAL_CONTEXT}", then=own.get("load"))
    edits = [YamlValue("load", str(start.path)), *_notifications(own, {})]
    return [keeper, start, *(Insert(config, "yaml", edit, "load the memory, pick up saves") for edit in edits)]


def _context(site: Site) -> Path:
    """One per checkout, since each may be on a branch with other team facts."""
    config, folder = site.root / CONFIG, Path(paths.home("views", site.project_id))
    # A line that was committed or copied is not sla's to replace, so its file is shared.
    if inherited := _entry_in(folder, yaml_edits.load(site.original(config, "yaml") or "").get("read")):
        return inherited
    named = _entry_in(folder, site.settings(config, "yaml").get("read"))
    if named and not site.by_init:
        return named
    path = named or folder / "sla-memory.md"
    if str(path) in site.taken_views:
        return folder / f"sla-memory-{ids.digest(str(site.root))}.md"
    return path


def _entry_in(folder: Path, entries: object) -> Path | None:
    return next((path for path in _paths_of(entries) if path.parent == folder), None)


def _paths_of(entries: object) -> list[Path]:
    return [Path(os.path.expanduser(str(entry))) for entry in yaml_edits.as_list(entries)]


def _read_entry(site: Site) -> str:
    return paths.tilde(str(_context(site))) if site.tracks(site.root / CONFIG) else str(_context(site))


def _foreign_entries(site: Site, entries: object) -> list[str]:
    own = _context(site).parent
    return [
        str(path)
        for path in _paths_of(entries)
        if path.parent.parent == own.parent and path.parent != own and path.exists()
    ]


def _private_script(command: str) -> Insert:
    path = Path(paths.home("aider", f"notify-{ids.digest(command)}.{'cmd' if os.name == 'nt' else 'sh'}"))
    return Insert(path, "text", WholeFile(command + "\n", owned=True), "your own notification command", 0o600)


def _spelled(path: Path) -> str:
    return f'"{path}"' if os.name == "nt" else f'"${{SLA_HOME:-$HOME/.sla}}/aider/{path.name}"'


def checkout_by_init(site: Site) -> list[Insert]:
    config, home_config = site.root / CONFIG, site.home / CONFIG
    if config.resolve() == home_config.resolve():
        raise SlaError(f"{config} is a link to your home config, where this project's memory would reach all others.")
    own, inherited = _own(site, config), _own(site, home_config)
    if foreign := _foreign_entries(site, own.get("read")):
        raise SlaError(
            f"{config} reads another project's memory, so it was copied or is shared. Take {foreign[0]} out of it."
        )
    has_own_read = "read" in own and not yaml_edits.was_added(files.read_text(str(config)), "read")
    hidden = [] if has_own_read else yaml_edits.as_list(inherited.get("read"))
    others = []
    if site.tracks(config) and inherited.get(NOTIFY) and not own.get(NOTIFY):
        # The user's command can hold a token, so it stays out of a file that git tracks.
        others.append(_private_script(str(inherited[NOTIFY])))
        inherited[NOTIFY] = ("call " if os.name == "nt" else "sh ") + _spelled(others[0].path)
    edits: list[Edit] = [YamlItem("read", str(entry)) for entry in hidden]
    edits += [YamlItem("read", _read_entry(site), signed=True), *_notifications(own, inherited)]
    # In a tracked file, a path from this machine would replace a `load:` that teammates rely on.
    if not site.tracks(config):
        others.append(_start_file(then={**inherited, **own}.get("load")))
        edits.append(YamlValue("load", str(others[-1].path)))
        # A file that was already there shows in `git status` as it did before.
        for line in site.kept_out_of_git(config):
            others += [line] * (site.is_slas(config) or line.edit.is_in(files.read_text(str(line.path))))
    return [*(Insert(config, "yaml", edit, "read the memory, pick up saves") for edit in edits), *others]


def _effective(site: Site, key: str, *, up_to: int = 3) -> tuple[Any, str]:
    """The value that Aider would use, and where it comes from."""
    variable = "AIDER_" + key.upper().replace("-", "_")
    if os.environ.get(variable):
        return os.environ[variable], f"the variable {variable}"
    for path in reversed([folder / ".env" for folder in (site.home, site.root, Path.cwd())[:up_to]]):
        text = files.read_text(str(path)) if path.is_file() else ""
        if found := re.findall(rf"(?m)^(?:export +)?{variable} *= *[\"']?([^\"'\r\n]+)", text):
            return found[-1], f"{variable} in {path}"
    for path, format in reversed(configs(site)[:up_to]):
        if (value := site.settings(path, format).get(key)) is not None:
            return value, str(path)
    return None, ""


def _reads_context(site: Site, entries: object) -> bool:
    return _context(site) in _paths_of(entries)


def _is_wired(site: Site) -> bool:
    return site.by_init or _reads_context(site, site.settings(site.root / CONFIG, "yaml").get("read"))


def checkout(site: Site) -> list[Want]:
    def history(key: str, default: str) -> Path:
        return site.root / str(_effective(site, key, up_to=2)[0] or default)

    chat = history("chat-history-file", ".aider.chat.history.md")
    wants: list[Want] = [Feed(chat, typed=history("input-history-file", ".aider.input.history"))]
    # While sla's own `read:` is being added, it repeats these entries, so they are the same either way.
    listed = (
        site.root / os.path.expanduser(str(entry)) for entry in yaml_edits.as_list(_effective(site, "read", up_to=2)[0])
    )
    wants += [Reads(path) for path in listed if not paths.is_within(str(path), paths.home())]
    local = site.root / LOCAL_CONTEXT
    if not _is_wired(site):
        return [*wants, View(local, budget=BUDGET, saving="marker", self_ignoring=True)] if site.is_global else wants
    if site.is_global and site.tracks(site.root / CONFIG):
        # The home `load:` runs here as well. It must find its file, and nothing in it a second time.
        wants.append(View(local, budget=0, self_ignoring=True))
    return [*wants, View(_context(site), budget=BUDGET, saving="marker")]


def probes(site: Site) -> list[Probe]:
    calls = {"start": START, "turn-end": TURN_END}
    return [Probe(event, call, delivers=True) for event, call in calls.items() if _is_wired(site) or site.is_global]


def next_steps(site: Site) -> list[str]:
    steps = ["Restart it."]
    if site.by_init:
        steps = ["Restart it. A new worktree or clone, or `git clean -x`, needs `sla init` again."]
        if site.tracks(site.root / CONFIG):
            steps.append(
                f"Git tracks {CONFIG}. Leave sla's lines out of your commits: they name a file that only you have."
            )
        elif site.git_dir and git.is_unignored(str(site.root / CONFIG)):
            steps.append(
                f"Your .gitignore makes git show {CONFIG}. Do not commit it: it names files that only you have."
            )
        if not (site.root / CONFIG).resolve().is_relative_to(site.root):
            steps.append(f"{CONFIG} is a link. Any other project that links to the same file gets this one's memory.")
    return steps


def diagnose(site: Site) -> Iterator[Finding]:
    here = os.path.realpath(".")
    if (checkouts.find(here) or checkouts.Checkout(here)).root != str(site.root):
        message = "Started in this folder, Aider does not look in the project's root, so it gets no memory."
        yield Finding("fail", message, f"Start it in {site.root}.")
    if _is_wired(site):
        entries, source = _effective(site, "read")
        if not _reads_context(site, entries):
            fix = f"Add {_context(site)} to the entries there, or remove them."
            yield Finding("fail", f"The `read:` from {source} hides the one that loads the memory.", fix)
    elif not site.is_global:
        yield Finding("fail", f"This checkout is not wired: {site.root / CONFIG} does not read the memory.", INIT_HERE)
        return
    else:
        load, source = _effective(site, "load")
        if source != str(site.home / CONFIG) and load:
            yield Finding("fail", f"The `load:` from {source} hides the one that loads the memory.", INIT_HERE)
    for key in (NOTIFY, "notifications"):
        value, source = _effective(site, key)
        if source and not (TURN_END in str(value) if key == NOTIFY else _is_true(value)):
            fix = INIT_HERE if source == str(site.root / CONFIG) else "Remove that setting."
            yield Finding(
                "warn", f"`{key}` from {source} keeps sla from picking up saves until Aider's next start.", fix
            )


ADAPTER = Adapter(
    title="Aider",
    programs=("aider",),
    folder=lambda: Path.home() / ".aider",
    configs=configs,
    user=user,
    probes=probes,
    checkout=checkout,
    checkout_by_init=checkout_by_init,
    next_steps=next_steps,
    diagnose=diagnose,
    runs_commands=False,
    tested_with="0.86.2",
    limits={"history": "no tool calls"},
)
