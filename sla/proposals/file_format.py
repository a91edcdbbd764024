"""The file of a proposal: its fields as YAML front matter, followed by its diff for a person to read."""

import re
from typing import Any

from sla.core import encoding, frontmatter_block, typed_json
from sla.core.errors import ParseError
from sla.proposals.edits_payload import EditsPayload
from sla.proposals.proposal import STATUSES, Header, Payload, Proposal, empty_payload_fields
from sla.proposals.rule_payload import RulePayload
from sla.proposals.skill_payload import SkillPayload

VERSION = 1
_DIFF_BLOCK = re.compile(r"(?ms)^(`{3,})diff\n(.*?)\n\1$")


def render(proposal: Proposal) -> str:
    diffs = [proposal.diff]
    advice = "Edits to this diff are not applied."
    if isinstance(proposal.payload, RulePayload):
        advice = "If you edit this file, `save` above is what counts."
    elif isinstance(proposal.payload, SkillPayload) and proposal.payload.files:
        diffs = proposal.payload.diffs()
        advice = "If you edit this file, the lines that start with + are what counts."

    longest_backticks = max(map(len, re.findall("`+", "".join(diffs) + "`")))
    fence = "`" * max(3, longest_backticks + 1)
    blocks = "".join(f"{fence}diff\n{diff}\n{fence}\n\n" for diff in diffs)
    return f"---\n{_dump_yaml(_front_matter(proposal))}---\n\n{blocks}Decide with `sla proposals`. {advice}\n"


def parse(data: bytes) -> Proposal | None:
    """Returns None if the data is not a readable proposal."""
    try:
        block = frontmatter_block.split(encoding.strict_text(data).replace("\r\n", "\n"))
        if not block:
            return None
        stored = _load_yaml(block.head)
        del stored["v"]
        stored["key"] = stored.pop("idea", "")
        for name in ("evidence", "decisions"):
            # A list whose items were all deleted by hand reads as an empty string.
            stored[name] = stored.get(name) or []
        _convert_flag(stored, "anywhere")
        _convert_flag(stored, "ask_target")
        _convert_flag(stored.get("save", {}), "style")
        diffs = [diff for _, diff in _DIFF_BLOCK.findall(block.body)]
        stored["diff"] = "\n".join(diffs)
        if stored.get("name"):
            stored["files"] = dict(map(_file_in_diff, diffs))
        return from_fields(stored)
    except (ParseError, ValueError, TypeError, KeyError, AttributeError):
        return None


def from_fields(stored: dict[str, Any]) -> Proposal:
    """The inverse of `Proposal.to_fields`. Raises ValueError if a field is unknown or has the wrong type."""
    payload_names = empty_payload_fields().keys()
    header = typed_json.from_json(Header, {name: value for name, value in stored.items() if name not in payload_names})
    if "id" not in stored or header.status not in STATUSES:
        raise ValueError("the id is missing, or the status is unknown")
    return Proposal(**vars(header), payload=_payload_in(stored))


def _payload_in(stored: dict[str, Any]) -> Payload:
    def pick(*names: str) -> dict[str, Any]:
        return {name: stored[name] for name in names if name in stored}

    if stored.get("save"):
        return typed_json.from_json(RulePayload, pick("save", "source", "ask_target", "base"))
    if stored.get("name"):
        return typed_json.from_json(SkillPayload, pick("name", "files"))
    return typed_json.from_json(EditsPayload, pick("events"))


def _front_matter(proposal: Proposal) -> dict[str, Any]:
    stored = {"v": VERSION, **proposal.to_fields()}
    del stored["files"]
    del stored["diff"]
    # Redaction could take whatever follows the word "key" for a secret.
    stored["idea"] = stored.pop("key")
    for name in ("evidence", "decisions"):
        stored[name] = [_without_empty_fields(each) for each in stored[name]]
    return _without_empty_fields(stored)


def _without_empty_fields(record: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in record.items() if value or name == "id"}


def _convert_flag(record: dict[str, Any], name: str) -> None:
    if name in record:
        record[name] = record[name] == "true"


def _file_in_diff(diff: str) -> tuple[str, str]:
    """The path in the skill's folder, and the text, of the file that this diff creates."""
    lines = diff.split("\n")
    new_file_line = "".join(lines[1:2])
    path = new_file_line.partition("/")[2]
    text = "".join(line.removeprefix("+") + "\n" for line in lines[3:])
    return path, text


def _load_yaml(text: str) -> Any:
    """Reads every scalar as a string, so that a time or a `no` that a person typed stays text."""
    import yaml  # It is slow to import, and most commands meet no proposal.

    try:
        return yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except yaml.YAMLError as error:
        raise ValueError("the front matter is not YAML") from error


def _dump_yaml(stored: dict[str, Any]) -> str:
    """Writes text of several lines as a block, which a person can edit."""
    import yaml

    class Dumper(yaml.SafeDumper):
        def represent_str(self, data: str) -> yaml.ScalarNode:
            style = "|" if "\n" in data else None
            return self.represent_scalar("tag:yaml.org,2002:str", data, style)

    Dumper.add_representer(str, Dumper.represent_str)
    return yaml.dump(stored, Dumper=Dumper, sort_keys=False, allow_unicode=True, width=10_000)
