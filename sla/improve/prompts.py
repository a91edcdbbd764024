"""Formats the data that goes into a run's prompts. The instructions are in `templates/improve`."""

from collections.abc import Iterable

from sla.core.workspace import Workspace
from sla.improve import priorities
from sla.improve.folders import Folder
from sla.improve.snapshots import Part, Window
from sla.llm import prompt_text
from sla.proposals import ledger
from sla.proposals.ledger import Finding
from sla.proposals.proposal import Proposal
from sla.runtime import ids, paths
from sla.runtime.paths import Profile
from sla.store.facts import one_line, shorten

_TAGS = {
    "user": ("turn", ""),
    "script": ("turn", ' by="script"'),
    "agent": ("reply", ""),
    "tool": ("tool", ""),
    "failed": ("tool", " failed"),
}


def prompt(profile: Profile, template: str, own_priorities: str, parts: Iterable[str], **values: str) -> str:
    common = {"rules": paths.template("improve/rules.md").strip(), "today": ids.timestamp()[:10]}
    analysis = priorities.analysis(profile, own_priorities)
    return prompt_text.prompt(f"improve/{template}.md", list(parts), **common, **values, analysis=analysis)


def window(handle: str, shown: Window, project: str, earlier: list[Finding]) -> str:
    heading = f"{handle}: project {project}, agent {shown.agent}"
    if shown.is_continued:
        heading += ", continued from an earlier window"
    if shown.has_more:
        heading += ", cut off here"
    lines = ["<conversation>", prompt_text.escape(heading)]
    if earlier:
        lines.append(prompt_text.tagged("earlier", "\n".join(map(_finding_line, earlier))))
    for passage in shown.passages:
        tag, attributes = _TAGS[passage.speaker]
        if tag == "turn":
            attributes += f' time="{ids.timestamp(passage.time)}"'
        lines.append(prompt_text.tagged(tag, passage.text, attributes))
    lines.append("</conversation>")
    return "\n".join(lines)


def part(shown: Part) -> str:
    attributes = "" if shown.is_new else " unchanged"
    return prompt_text.tagged("setup-file", f"{shown.head}\n{shown.text.rstrip()}", attributes)


def folder(shown: Folder) -> str:
    name = f"{shown.name} (read-only)" if shown.read_only else shown.name
    return prompt_text.tagged("named-folder", f"{name}: {shown.description}")


def _finding_line(finding: Finding) -> str:
    return f"{finding.id} ({finding.kind}): {finding.description}"


def _frequency(workspace: Workspace, finding: Finding) -> str:
    count = len(finding.conversations(workspace))
    return f"conversations: {count}" if count else "seen in the files"


def brief_entry(workspace: Workspace, finding: Finding) -> str:
    state = f"{finding.status(workspace)}; {_frequency(workspace, finding)}"
    return prompt_text.tagged("ledger-entry", f"{_finding_line(finding)} [{state}]")


def full_entry(workspace: Workspace, finding: Finding, names: dict[str, str], examples: list[ledger.Occurrence]) -> str:
    projects = ", ".join(names.get(id, id) for id in finding.projects) or "all"
    counts = f"{_frequency(workspace, finding)}; projects: {projects}"
    if finding.is_outdated:
        counts += "; has new evidence"
    lines = [_finding_line(finding), counts]
    for example in examples:
        project = names.get(example.project, "all")
        lines.append(f'- {example.time[:10]}, {project}, {example.description}: "{example.quote}"')
    return prompt_text.tagged("ledger-entry", "\n".join(lines))


def decision(proposal: Proposal) -> str:
    text = f"{proposal.status}: {proposal.title} ({proposal.target or 'advice'})"
    reasons = [each.reason for each in proposal.decisions if each.reason]
    if reasons:
        text += f". Reason: {reasons[-1]}"
    return prompt_text.tagged("earlier-decision", shorten(text, 600))


def trial(proposal: Proposal, applied: str, more: Iterable[str] = ()) -> str:
    lines = [f"{proposal.id}, applied at {applied}: {proposal.title}", f"Expected: {proposal.benefit}"]
    return prompt_text.tagged("on-trial", "\n".join(map(one_line, [*lines, f"To verify: {proposal.verify}", *more])))
