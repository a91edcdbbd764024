"""The ways in which the keeper changes a fact. Whatever words go out of use are archived, with the reason."""

import os
import re

from sla.core import frontmatter
from sla.core.errors import ParseError, SlaError
from sla.runtime import ids
from sla.store import duplicates, fact_file, user_edits
from sla.store.changes import Change, free_name, source_of
from sla.store.facts import Fact, shorten
from sla.store.saves import MAX_LABELS
from sla.store.store import Store

_MAX_REASON = 400


def archive(change: Change, fact: Fact, reason: str, successor: str = "") -> None:
    change.retire(fact, successor=successor, reason=shorten(reason, _MAX_REASON))


def correct(change: Change, fact: Fact, text: str, reason: str) -> None:
    _revise(change, fact, _restated(source_of(fact), fact, text), reason)


def substitute(change: Change, fact: Fact, pairs: dict[str, str], reason: str) -> None:
    """Everywhere in the file but its name and its Why, which may tell of the past."""
    either = "|".join(map(re.escape, sorted(pairs, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![\w/-])(?<!\w\.)(\./)?({either})(?:(?<=/)|(?![\w-]|\.\w))")

    def new(text: str) -> str:
        return pattern.sub(lambda found: (found[1] or "") + pairs[found[2]], text)

    source = source_of(fact)
    keys, body = frontmatter.parse(source)
    reasons = {line.strip() for line in fact.why.splitlines() if line.strip()}
    lines = [line if line.strip().endswith(tuple(reasons)) else new(line) for line in body.splitlines(keepends=True)]
    source = source[: len(source) - len(body)] + "".join(lines)
    for key in ("description", "title", "triggers", "paths"):
        old = keys.get(key)
        value = new(old) if isinstance(old, str) else list(map(new, old)) if isinstance(old, list) else old
        source = source if value == old else frontmatter.set_key(source, key, value)
    _revise(change, fact, source, reason)


def add_triggers(change: Change, fact: Fact, triggers: list[str]) -> None:
    _rewrite(change, fact, frontmatter.set_key(source_of(fact), "triggers", triggers))


def merge(change: Change, store: Store, kept: Fact, others: list[Fact], text: str, reason: str) -> None:
    source = source_of(kept) if text == kept.text else _restated(source_of(kept), kept, text)
    known = {"why": kept.why.split("\n\n"), "how": kept.how.split("\n\n")}
    for fact in others:
        for label, said in [(key, each) for key in known for each in getattr(fact, key).split("\n\n")]:
            if said and not any(duplicates.is_same(said, each) for each in known[label]):
                known[label].append(said)
                source = fact_file.with_reasons(source, said * (label == "why"), said * (label == "how"))
        archive(change, fact, reason, kept.id)
        carry_counts(change, store, fact, kept.id)
    triggers = list(dict.fromkeys(trigger for fact in [kept, *others] for trigger in fact.triggers))
    if triggers != kept.triggers:
        source = frontmatter.set_key(source, "triggers", triggers[: max(MAX_LABELS, len(kept.triggers))])
    # A guard from another scope may be one that the user has not approved.
    guards = [each for fact in [kept, *others] if fact.scope.key == kept.scope.key for each in fact.guards]
    if guards != kept.guards:
        source = frontmatter.set_key(source, "guards", list(dict.fromkeys(guards)))
    # A fact with no paths holds for all files.
    globs = list(dict.fromkeys(glob for fact in [kept, *others] for glob in fact.paths))
    if (globs := globs * all(fact.paths for fact in [kept, *others])) != kept.paths:
        source = frontmatter.set_key(source, "paths", globs or None)
    if text != kept.text:
        _revise(change, kept, source, reason)
    elif source != source_of(kept):
        _rewrite(change, kept, source)


def carry_counts(change: Change, store: Store, fact: Fact, heir: str) -> None:
    carried = user_edits.counts_to_carry(store, fact.id)
    if not store.events_of(fact.id, "taught"):
        # A fact that was written by hand has no event for its first count.
        written = ids.timestamp(os.path.getmtime(fact.path))
        carried.append({"kind": "reinforced", "conversation": fact.id, "time": written})
    for event in carried:
        change.note(event["kind"], heir, conversation=event["conversation"], time=event["time"], merged=fact.id)


def _restated(source: str, fact: Fact, text: str) -> str:
    """The file with another statement. A description or title that spoke of the old one goes with it."""
    newline = "\r\n" if "\r\n" in source else "\n"
    source = source.replace("\r\n", "\n")
    body = frontmatter.parse(source)[1]
    head = source[: len(source) - len(body)]
    if fact.text in body:
        body = body.replace(fact.text, text, 1)
    elif not body.strip() or fact.text == fact.description:
        body = f"{text}\n{body}"
    else:
        raise SlaError("its file is laid out in a way that only a person can edit")
    source, gone = head + body, set(re.findall(r"\w+", fact.text)) - set(re.findall(r"\w+", text))
    is_outdated = fact.description.rstrip("…") in fact.text or gone.intersection(re.findall(r"\w+", fact.description))
    if fact.description and is_outdated:
        source = frontmatter.set_key(source, "description", fact_file.rule_of(text).removesuffix(" …"))
    if gone.intersection(re.findall(r"\w+", fact.title)):
        source = re.sub(
            rf"(?m)^#+ +{re.escape(fact.title)}\n+", "", frontmatter.set_key(source, "title", None), count=1
        )
    return source.replace("\n", newline)


def _revise(change: Change, fact: Fact, source: str, reason: str) -> None:
    """The fact keeps its id and counts, and its old wording is archived under a new one."""
    old, id, archive = source_of(fact), ids.new_id(), fact.scope.archive
    if source == old:
        raise SlaError("the words to change were not found in its file")
    for key, value in {"id": id, "replaced_by": fact.id, "reason": shorten(reason, _MAX_REASON)}.items():
        old = frontmatter.set_key(old, key, value)
    change.write(archive, os.path.join(archive.facts, free_name(archive, fact.file)), old, id)
    _rewrite(change, fact, source)


def _rewrite(change: Change, fact: Fact, source: str) -> None:
    try:
        fact_file.parse(source, fact.file, fact.id)
    except ParseError as error:
        raise SlaError("the result would not be a readable fact") from error
    change.rewrite(fact, source)
    # Its file's time says when it was last taught.
    change.times[fact.path] = os.stat(fact.path).st_mtime_ns
