"""What `sla init` and `sla status` say about the team's files that are not in effect yet."""

from typing import Any

from sla.core.wording import plural
from sla.learn.team import waiting
from sla.store.store import Store


def status_data(store: Store) -> dict[str, Any]:
    unapproved = [{"kind": each.kind, "id": each.name} for each in waiting.unapproved(store)]
    return {"unapproved": unapproved, "not_loaded": waiting.is_left_out(store.location)}


def status_lines(report: dict[str, Any]) -> list[str]:
    guards = [each["id"] for each in report["unapproved"] if each["kind"] == "guard"]
    skills = [each["id"] for each in report["unapproved"] if each["kind"] == "skill"]
    lines = []
    if guards:
        lines.append(f"Off until you approve: {plural(len(guards), 'guard')}. `sla guard list` shows each.")
    if skills:
        lines.append(f"Can run code, so held until you approve: {', '.join(skills)}. `sla skill list` says how.")
    if report["not_loaded"]:
        lines.append("What is in .sla/ is not loaded, since --global is not enough. Run `sla init` here.")
    return lines
