"""Lays out the data in the prompts. What they ask for is in `templates/improve`."""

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
    about = f"{handle}: project {project}, agent {shown.agent}"
    about += ", continued from an earlier window" * shown.is_continued + ", cut off here" * shown.has_more
    found = [prompt_text.tagged("earlier", "\n".join(map(line, earlier)))] if earlier else []
    for passage in shown.passages:
        tag, attributes = _TAGS[passage.speaker]
        when = f' time="{ids.timestamp(passage.time)}"' * (tag == "turn")
        found.append(prompt_text.tagged(tag, passage.text, attributes + when))
    return "\n".join(["<conversation>", prompt_text.escape(about), *found, "</conversation>"])


def part(shown: Part) -> str:
    return prompt_text.tagged("setup-file", f"{shown.head}\n{shown.text.rstrip()}", " unchanged" * (not shown.is_new))


def folder(shown: Folder) -> str:
    return prompt_text.tagged("named-folder", f"{shown.name}{' (read-only)' * shown.read_only}: {shown.description}")


def line(finding: Finding) -> str:
    return f"{finding.id} ({finding.kind}): {finding.description}"


def _seen(workspace: Workspace, finding: Finding) -> str:
    return (
        f"conversations: {len(finding.conversations(workspace))}"
        if finding.conversations(workspace)
        else "seen in the files"
    )


def brief(workspace: Workspace, finding: Finding) -> str:
    return prompt_text.tagged(
        "ledger-entry", f"{line(finding)} [{finding.status(workspace)}; {_seen(workspace, finding)}]"
    )


def entry(workspace: Workspace, finding: Finding, names: dict[str, str], examples: list[ledger.Occurrence]) -> str:
    where = ", ".join(names.get(id, id) for id in finding.projects) or "all"
    counts = f"{_seen(workspace, finding)}; projects: {where}" + "; has new evidence" * finding.is_outdated
    quoted = [f'- {e.time[:10]}, {names.get(e.project, "all")}, {e.description}: "{e.quote}"' for e in examples]
    return prompt_text.tagged("ledger-entry", "\n".join([line(finding), counts, *quoted]))


def decision(proposal: Proposal) -> str:
    reason = next((each.reason for each in proposal.decisions[::-1] if each.reason), "")
    text = f"{proposal.status}: {proposal.title} ({proposal.target or 'advice'})" + f". Reason: {reason}" * bool(reason)
    return prompt_text.tagged("earlier-decision", shorten(text, 600))


def trial(proposal: Proposal, applied: str, more: Iterable[str] = ()) -> str:
    lines = [f"{proposal.id}, applied at {applied}: {proposal.title}", f"Expected: {proposal.benefit}"]
    return prompt_text.tagged("on-trial", "\n".join(map(one_line, [*lines, f"To verify: {proposal.verify}", *more])))
