"""Proves that learning works here: compares the wiring with the disk, and runs every hook for real."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from sla import agents
from sla.agents.declarations import HOOK_TIMEOUT, Finding, Probe
from sla.core import error_log, off, outage, programs, transaction
from sla.core.errors import SlaError
from sla.core.projects import Location
from sla.install.plan import InstallPlan
from sla.runtime import files, ids, paths
from sla.runtime.screening import visible
from sla.store import already_loaded, guard_state, linker, scopes, skill_files, skill_lookup, views
from sla.store.context import SessionContext
from sla.store.store import Store

INIT_AGAIN = "Run `sla init` again."
_LENT = "sla doctor is testing this memory ({})."


def drift(location: Location, agent: str) -> list[str]:
    """The files that `sla init` would change for this agent."""
    plan = InstallPlan(location.workspace, location.root)
    plan.check_configs(agent)
    plan.wire_user(agent)
    if location.project and agent in location.project.agents:
        plan.wire_checkout(agent, by_init=True)
    return plan.missing_inserts()


def init_command(location: Location, agent: str) -> str:
    is_picked = location.project and agent in location.project.agents
    return f"sla init {'' if is_picked else '--global '}--agent {agent}"


def examine_agent(location: Location, agent: str) -> Iterator[Finding]:
    adapter = agents.adapter(agent)
    try:
        changed = drift(location, agent)
        site = InstallPlan(location.workspace, location.root).site(agent)
        traps, probes = list(adapter.diagnose(site)), adapter.probes(site)
    except SlaError as error:
        cause, _, fix = str(error).partition(" Nothing was written. ")
        yield Finding("fail", cause, fix)
        return
    if changed:
        message = f"The wiring is missing or out of date in {', '.join(map(paths.tilde, changed))}."
        yield Finding("fail", message, f"Run `{init_command(location, agent)}` here.")
    yield from traps
    with _a_fact(location, agent) as fact:
        failures = [failure for probe in probes if (failure := _run(location, agent, probe, fact))]
    yield from _undelivered(location, agent)
    if failures:
        yield Finding(
            "fail",
            " ".join(dict.fromkeys(failures)),
            f"Run `{init_command(location, agent)}`, then read {error_log.path(location.profile)}.",
        )
    elif probes and not changed:
        yield Finding("ok", f"Ran {len({probe.event for probe in probes})} hooks, and a fact came back.")


def _undelivered(location: Location, agent: str) -> Iterator[Finding]:
    """What is still missing now that the hooks have had their chance to deliver it."""
    with transaction.begin(location.workspace) as txn:
        views.publish(txn, Store(location.workspace.locate(location.root), thorough=False))
        layout = linker.layout_of(location)
        stale = [path for path in layout.changes() if os.path.dirname(path) in linker.folders_of(agent, location)]
    for (reader, name), (reason, fix) in layout.gaps.items():
        if reader == agent:
            yield Finding("warn", f"It does not list sla's skill {name}: {reason}.", fix)
    if stale:
        message = f"sla cannot bring these skills up to date: {', '.join(map(paths.tilde, stale))}."
        yield Finding("warn", message, f"Check that you may write there, and run `{init_command(location, agent)}`.")


def _held_skills(location: Location) -> Iterator[Finding]:
    for skill in skill_lookup.at(location.profile, scopes.at(location)):
        if obstacle := skill_files.obstacle(location.profile, skill, skill_files.contents(skill)):
            approve = f"Read it with `sla skill show {skill.name}`, then run `sla skill approve {skill.name}`."
            fix = approve if obstacle == skill_files.NEEDS_APPROVAL else f"Correct {paths.tilde(skill.folder)}."
            yield Finding("warn", visible(f"No agent gets the skill {skill.name}: {obstacle}."), visible(fix))


def is_lent(path: str) -> bool:
    """Whether this is the fact that a doctor lends to an empty store, and that a killed one leaves there."""
    prefix, _, id = os.path.basename(path).removesuffix(".md").partition("-")
    return prefix == "doctor" and os.path.isfile(path) and files.read_text(path).rstrip().endswith(_LENT.format(id))


@contextmanager
def _a_fact(location: Location, agent: str) -> Iterator[str]:
    """The line of the top fact. An empty store is lent one for as long as the hooks run."""
    store = Store(location)
    wanted = already_loaded.wanted_by(store, agent, location.root)
    if lines := list(SessionContext(store, wanted, reader=(agent, location.root)).lines.values()):
        yield lines[0]
        return
    id = ids.new_id()
    text, path = _LENT.format(id), os.path.join(store.scopes[0].facts, f"doctor-{id}.md")
    with transaction.begin(location.workspace) as txn:
        txn.commit([transaction.put(path, text + "\n")])
    try:
        yield text
    finally:
        with transaction.begin(location.workspace) as txn:
            files.remove(path)
            views.publish(txn, Store(location.workspace.locate(location.root)), all_projects=True)


def _invocation(probe: Probe) -> tuple[list[str] | str, str]:
    """What the agent would start, and what it would write to its input."""
    payload = json.dumps(probe.payload)
    if os.name == "nt" and not probe.command.startswith('"$'):
        return probe.command, payload
    if probe.here_document:
        return [probe.shell, "-c", f"{probe.command} <<'PAYLOAD'\n{payload}\nPAYLOAD"], ""
    return [probe.shell, "-c", probe.command], payload


def _run(location: Location, agent: str, probe: Probe, fact: str) -> str | None:
    """What went wrong, if anything. The entry's own exit code says nothing: it is always 0."""
    arguments, stdin = _invocation(probe)
    inherited = {key: value for key, value in os.environ.items() if not key.endswith(("_PROJECT_DIR", "SLA_OFF"))}
    with tempfile.TemporaryDirectory() as folder:
        receipt, before = os.path.join(folder, "ran"), error_log.recent(location.profile)
        try:
            done = subprocess.run(
                arguments,
                input=stdin.encode(),
                capture_output=True,
                cwd=probe.folder or location.root,
                env={**inherited, **probe.variables, "SLA_PROBE": receipt},
                timeout=HOOK_TIMEOUT,
            )
            reply = json.loads(done.stdout or "{}")
        except (OSError, ValueError, subprocess.TimeoutExpired) as error:
            return f"The {probe.event} hook failed: {error}."
        if probe.here_document and not os.path.exists(receipt):
            return f"The {probe.event} hook did not reach sla with its payload appended as a here-document."
        if new := error_log.recent(location.profile)[len(before) :]:
            return f"The {probe.event} hook failed: {new[-1].partition(' ')[2]}."
        if not os.path.exists(receipt):
            return f"The {probe.event} hook did not reach sla."
    if probe.delivers and fact not in _delivered(location.workspace.locate(location.root), agent, reply):
        return f"The {probe.event} hook ran, but no fact came back."
    return None


def _delivered(location: Location, agent: str, reply: object) -> str:
    channel = agents.hooks(agent).CHANNEL
    if channel == "reply":
        return "\n".join(_strings(reply))
    sources = _strings(reply) if channel == "named-file" else [view["path"] for view in views.wired(location, agent)]
    return "\n".join(files.read_text(source) for source in sources if os.path.isfile(source))


def _strings(value: object) -> list[str]:
    if isinstance(value, dict):
        return [text for item in value.values() for text in _strings(item)]
    return [value] if isinstance(value, str) else []


def examine_machine(location: Location) -> Iterator[Finding]:
    if not os.access(paths.home("hook"), os.X_OK):
        fix = f"Run `chmod +x {shlex.quote(paths.home('hook'))}`." if os.path.exists(paths.home("hook")) else INIT_AGAIN
        yield Finding("fail", f"{paths.home('hook')} is missing or cannot be run.", fix)
    elif _is_launcher_outdated(location):
        message = f"{paths.home('hook')} is not the one that this sla writes, and may answer hooks differently."
        yield Finding("warn", message, INIT_AGAIN)
    if error := outage.write_error(location.profile):
        yield Finding(
            "fail", f"{error} Nothing is learned.", "Make room on the disk, and check that you may write there."
        )
    yield from environment_findings(location)
    yield from _held_skills(location)
    if off_guards := [
        g for g in guard_state.loaded(Store(location)) if not g.is_readable or guard_state.waits(g, location)
    ]:
        message = f"Guards that wait for your approval or cannot be read, and so are off: {len(off_guards)}."
        yield Finding("warn", message, "`sla guard list` says what each needs.")
    if recent := error_log.recent(location.profile):
        message = f"Faults in the last day: {len(recent)}. The latest: {recent[-1]}"
        yield Finding(
            "warn", message, f"Read {error_log.path(location.profile)}, and delete it once the cause is gone."
        )


def _is_launcher_outdated(location: Location) -> bool:
    plan = InstallPlan(location.workspace, location.root)
    plan.wire_launcher()
    return bool(plan.missing_inserts())


def environment_findings(location: Location) -> Iterator[Finding]:
    """What agents will miss if they start from a fresh login."""
    if any(agents.adapter(agent).runs_commands for agent in location.agents):
        folder = os.path.dirname(programs.find("sla") or shutil.which(sys.argv[0]) or sys.executable)
        fix = f'Add `export PATH={shlex.quote(folder)}:"$PATH"` to your login profile, such as ~/.profile.'
        if not programs.find("sla"):
            yield Finding("fail", "`sla` is not on the PATH, so no model can save.", fix)
        elif _is_lost_at_login():
            yield Finding("warn", "`sla` is not on a login shell's PATH, and some agents run commands in one.", fix)
    if off.is_off():
        yield Finding("warn", "SLA_OFF is set, so agents that start from this shell get no memory.", "Unset it.")
    if paths.home() != os.path.join(paths.user_home(), ".sla"):
        message = "SLA_HOME is set. An agent that starts without it finds no memory, and says nothing."
        yield Finding("warn", message, "Export it in your login profile.")


def _is_lost_at_login() -> bool:
    if os.name == "nt":
        return False
    command = [os.environ.get("SHELL") or programs.find("bash") or "sh", "-l", "-c", "command -v sla"]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=10, start_new_session=True
        )
    except (OSError, subprocess.TimeoutExpired):
        return False
    return done.returncode != 0
