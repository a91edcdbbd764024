"""What the hook does before a tool call: deny it if it breaks a guard, approve a save if asked to, or have no say."""

from __future__ import annotations

import os
import time

from sla import agents
from sla.core import error_log, events, off, version
from sla.core.workspace import Workspace
from sla.runtime import background, files, guard_matcher, paths, payload, stdlib
from sla.store import guard_state
from sla.store.facts import inert, shorten
from sla.store.scan import Deadline
from sla.store.store import Store

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sla.core.projects import Location
    from sla.runtime.protocol import ToolCall
    from sla.runtime.watchdog import Watchdog
    from sla.store.facts import Fact
    from sla.store.guard_state import Guard

# Guards are read however long that takes. Other facts matter only where one hides a guarded fact.
SCAN_SECONDS = 0.4
MAX_RULES = 3


def handle(agent: str, name: str, watchdog: Watchdog) -> bytes:
    """The launcher gives the neutral reply too, if this process ends without one."""
    deadline, hooks = time.monotonic() + SCAN_SECONDS, agents.pretool_hooks(agent)
    given = payload.read(hooks.GUEST)
    if probe := os.environ.get(background.PROBE_VARIABLE):
        files.append(probe, f"{name}\n".encode())
    if hooks.GUEST and hooks.GUEST[1] in given:
        return hooks.GUEST[2].encode()
    call = hooks.tool_call(given)
    if reason := _objection(agent, call, deadline, watchdog):
        return stdlib.json_dumps(hooks.denial(reason)).encode()
    # Only a dialect whose agent has no rule for `sla remember` alone has this.
    approve = getattr(hooks, "approval", None)
    if approve and (approval := approve(given)) and not off.is_off() and Workspace.of_agent(agent, call.folders):
        return stdlib.json_dumps(approval).encode()
    return hooks.NEUTRAL.encode()


def _objection(agent: str, call: ToolCall, deadline: float, watchdog: Watchdog) -> str:
    if not (call.command or call.patch or call.changes) or off.is_off():
        return ""
    workspace = Workspace.of_agent(agent, call.folders)
    if not workspace:
        return ""
    watchdog.profile = workspace.profile
    location = workspace.location
    version.check()
    location.register()
    store = Store(location, thorough=False, deadline=Deadline(deadline))
    broken = _broken(store, agent, call)
    if not store.complete:
        background.drain(location.profile, agent, location.root, wait=False)
    if not broken:
        return ""
    _log(location, agent, call, [guard for guard, _ in broken])
    return _reason(broken[:MAX_RULES])


def _broken(store: Store, agent: str, call: ToolCall, *, may_retry: bool = True) -> list[tuple[Guard, Fact]]:
    """One guard for each fact."""
    guards = [guard for guard in guard_state.loaded(store) if guard.is_readable]
    matched, problems = guard_matcher.breaches(guards, call, store.location.checkout) if guards else ([], [])
    for problem in problems if may_retry else ():
        error_log.record(
            store.profile,
            f"{agent} {call.conversation}",
            f"allowed a command that cannot be parsed: {problem}",
            "guards",
        )
    by_row = {guard.row: guard for guard in matched if guard_state.is_on(guard, store.location)}
    found = [(guard, fact) for guard in by_row.values() for fact in guard_state.facts_with(store, guard)[:1]]
    # A large scope is trusted by its folder's time, which is not enough to deny by.
    if may_retry and store.notice_edits([fact for _, fact in found]):
        return _broken(store, agent, call, may_retry=False)
    return found


def _reason(broken: list[tuple[Guard, Fact]]) -> str:
    opening, rule, why, how, closing = paths.template("denial.md").splitlines()
    lines = [opening]
    for guard, fact in broken:
        lines.append(rule.format(rule=shorten(fact.text, 800), id=fact.id, guard=shorten(guard.spelling, 200)))
        lines += [line.format(shorten(text, 600)) for line, text in ((why, fact.why), (how, fact.how)) if text]
    return inert("\n".join([*lines, closing.format(id=broken[0][1].id)]))


def _log(location: Location, agent: str, call: ToolCall, guards: list[Guard]) -> None:
    """One short append needs no lock."""
    machine = files.read_text(paths.home("machine")).strip() or "unnamed"
    fields = {"kind": "denied", "project": location.register().id, "agent": agent, "conversation": call.conversation}
    denials = [events.stamped({**fields, "fact": guard.fact, "guard": guard.kind}, machine) for guard in guards]
    try:
        files.make_folders(events.folder(location.profile))
        files.append(events.log_of(location.profile, machine), events.encode(denials))
    except OSError as error:  # A full disk does not lift a guard.
        error_log.record(location.profile, "logging a denial", error)
