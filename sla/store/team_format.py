"""The form in which a fact or a skill goes into git: with no quote, home path or counter."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any
from urllib.parse import quote as url_quoted

from sla.core import encoding, frontmatter
from sla.core.errors import SlaError
from sla.runtime import paths
from sla.store import fact_file, journal, shared_copies, skills
from sla.store.facts import Fact, one_line
from sla.store.skills import MAIN
from sla.store.store import Store

PROSE = (".md", ".markdown", ".txt", ".rst")

_STARTS, _ENDS = r"(?<![\w.~-])", r"(?![\w-]|\.\w)"
# These are a container's or a server's, and the same for the whole team.
_ACCOUNTS = "node|runner|ubuntu|app|appuser|deploy|git|jenkins|linuxbrew|vscode|ec2-user|www|site|Shared|Public"
# A fact may have been taught on another machine, under another name.
_ANY_HOME = re.compile(
    r"(?:(?<![\w.~:/})-])|(?<=file://))(?:/home|/Users|(?:[A-Za-z]:|/mnt/[a-z]|/[a-z])[\\/]+Users)"
    rf"[\\/]+(?!(?:{_ACCOUNTS})[\\/])[\w.-]+(?=[\\/])"
)
_SPAN = r"\"[^\"]+\"|“[^”]+”|«[^»]+»|「[^」]+」|(?<!\w)['‘](?:[^'’]|(?<=\w)['’](?=\w))+['’](?!\w)"
_NOT_A_CONDITION = "".join(
    rf"(?<!\b{word} )(?<!\b{word} the )" for word in ("if", "when", "unless", "until", "after", "once", "whether")
)
_ATTRIBUTED = re.compile(
    rf"(?i)(?:{_NOT_A_CONDITION}\b(?:user|you|they|he|she|I)(?: \w+){{0,2}} "
    r"(?:said|wrote|typed|told|replied|complained|corrected|insisted|put it)\b[^\"“«.]{0,30}?"
    rf"|\b(?:quote|verbatim|(?:user['’]s|their|my) (?:own |exact )?words)\W{{0,3}}:\W{{0,4}}?)(?:{_SPAN})"
)
# A line, with the next few if a quotation runs on into them.
_WRAPPED_LINE = re.compile(r'(?:["“](?:[^"“”\n]|\n(?!\s*(?:\n|```))){1,500}["”]|[^\n])++\n?|\n')
_TALLY = r"(?:taught|reinforced|corrected|repeated|reminded) (?:in )?\d+ ?(?:times|conversations|sessions|[x×])"
_COUNTED = re.compile(rf"(?i) ?\({_TALLY}\)|(?:^|(?<=[.!?] ))(?:it (?:has been|was) )?{_TALLY}(?:\. ?|$)", re.M)
_PERSONAL_KEY = re.compile(
    rf"(?:^|[ _.-])(?:{shared_copies.MARK}|quotes?|counts?|uses|used|seen|hits|taught|reinforced|sessions?|sessionid"
    r"|originsessionid|conversations?|evidence|transcript)(?:$|[ _.-])|(?:use|usage)count|lastused"
)


@cache
def _spellings(folder: str) -> str:
    found = {each for path in (folder, os.path.realpath(folder)) for each in (path, url_quoted(path)) if len(path) > 1}
    parts = (re.split(r"[\\/]", each.rstrip("\\/")) for each in sorted(found, key=len, reverse=True))
    return _STARTS + "(?:" + ("|".join(r"(?:/|\\+)".join(map(re.escape, each)) for each in parts) or "(?!)") + ")"


def names_home(text: str) -> bool:
    return bool(re.search(_spellings(paths.user_home()) + _ENDS, text))


def refuse_home(found: Mapping[str, str | bytes]) -> None:
    """For files that go to the team as they are or not at all."""
    for path, content in found.items():
        text = content if isinstance(content, str) else encoding.lenient_text(content)
        if names_home(text):
            raise SlaError(
                f"{path} holds a path in your home folder, which sla does not share. "
                "Use a relative path or $HOME there, and try again."
            )


def without_home(text: str, root: str) -> str:
    """A path in the checkout at `root` becomes relative, and one in a home starts with `~`."""
    # A checkout at /app is more likely named for the container's folder, or a route.
    if len(re.findall(r"[\\/]", root)) > 1:
        text = re.sub(_spellings(root) + r"(?:/|\\+)(?=[\w.*])", "", text)
        text = re.sub(_spellings(root) + _ENDS, ".", text)
    return _ANY_HOME.sub("~", re.sub(_spellings(paths.user_home()) + _ENDS, "~", text))


def _plain(text: str) -> str:
    return " ".join(["", *re.findall(r"[^\W_]+", text.casefold()), ""])


def _sentences(line: str) -> Iterator[str]:
    """A full stop inside quotation marks ends none."""
    start, spans = 0, [found.span() for found in re.finditer(_SPAN, line)]
    for end in re.finditer(r"[.!?][\"”»'’)]*\s+|。", line):
        if not any(opens < end.end() < closes for opens, closes in spans):
            yield line[start : end.end()]
            start = end.end()
    yield line[start:]


def without_quotes(text: str, quotes: Sequence[str], *, unmarked_too: bool = False) -> str:
    """Without the sentences that report what the user said, or that have one of `quotes` in quotation marks."""
    said = [each for each in map(_plain, quotes) if each.strip() and each in _plain(text)]

    def is_quote(sentence: str) -> bool:
        if unmarked_too and (plain := _plain(sentence)).strip() and any(q in plain or plain in q for q in said):
            return True
        marked = map(_plain, re.findall(_SPAN, sentence))
        return bool(_ATTRIBUTED.search(one_line(sentence))) or any(each in span for span in marked for each in said)

    lines, is_code = [], False
    for line in _WRAPPED_LINE.findall(text):
        is_code ^= line.lstrip().startswith("```")
        bullet, body, ending = re.split(r"(?s)\A(\s*(?:[-*+>] |\d+[.)] )?)(.*?)(\r?\n?)\Z", line)[1:4]
        kept = body if is_code else "".join(each for each in _sentences(body) if not is_quote(each))
        if kept == body or kept.strip():
            lines.append(line if kept == body else bullet + kept.rstrip() + ending)
    return "".join(lines)


def quotes_of(store: Store, fact: Fact) -> list[str]:
    return quotes_by_fact(store, [fact])[fact.id]


def quotes_by_fact(store: Store, facts: Sequence[Fact]) -> dict[str, list[str]]:
    """The user's words behind each fact, by its id. The archive and the journal are read once for all of them.

    The quotes of the facts that one has replaced are included, since it may have kept their reasons.
    """
    predecessors: dict[str, list[str]] = {}
    for archived in store.facts(archived=True):
        predecessors.setdefault(archived.replaced_by, []).append(archived.id)

    changes_by_fact = {}
    for fact in facts:
        ids = [fact.id]
        for id in ids:
            ids += [each for each in predecessors.get(id, []) if each not in ids]
        changes_by_fact[fact.id] = dict.fromkeys(event.change for id in ids for event in store.events_of(id))

    wanted = {change for changes in changes_by_fact.values() for change in changes}
    quotes = {}
    if wanted:
        quotes = {entry.id: entry.source.get("quote", "") for entry in journal.entries(store.profile, *wanted)}
    return {id: [quotes[each] for each in changes if each in quotes] for id, changes in changes_by_fact.items()}


def texts(given: Mapping[str, Any], quotes: Sequence[str], root: str) -> dict[str, Any]:
    """The text, Why, How, title, triggers and paths of a fact or a save. A rule that was dictated is kept."""
    rule = _plain(without_quotes(given["text"], quotes) or given["text"])
    quotes = [each for each in quotes if _plain(each) not in rule]

    def told(key: str) -> str:
        text = without_quotes(given[key], quotes, unmarked_too=key == "why")
        return without_home(_COUNTED.sub("", text), root).strip()

    return {
        "text": told("text") or without_home(given["text"], root),
        **{key: told(key) for key in ("why", "how", "title")},
        **{key: [without_home(each, root) for each in given[key]] for key in ("triggers", "paths")},
    }


def name_of(name: str, id: str) -> str:
    """With the id in it, so that two branches never add one file, and no private fact hides it by chance."""
    return f"{fact_file.slug(name.removesuffix(f'-{id}'))}-{id}"


def fact_source(fact: Fact, quotes: Sequence[str], root: str) -> tuple[str, str]:
    """Its name and content. It is written afresh, so no key that sla does not know comes along."""
    told = texts(vars(fact), quotes, root)
    is_intact = (told["text"], told["title"]) == (fact.text, fact.title)
    # A name is made of the first words, and those may have been a path.
    name = fact.name.removeprefix(f"{fact.type}_") if is_intact else told["title"] or told["text"]
    name = name_of(without_home(name, root), fact.id)
    metadata = {"id": fact.id, "type": fact.type, **{key: told[key] for key in ("title", "triggers", "paths")}}
    metadata |= {"pinned": fact.pinned, "guards": [without_home(each, root) for each in fact.guards]}
    description = without_home(without_quotes(fact.description, quotes), root) * is_intact
    content = fact_file.render(name, told["text"], told["why"], told["how"], metadata, description)
    return f"{fact.type}_{name}.md", content


def skill_files(found: Mapping[str, str], quotes: Sequence[str], root: str) -> dict[str, str]:
    """Only prose is changed, since a program might not survive it."""
    return {
        path: without_home(_skill_text(text, quotes, is_main=path == MAIN), root)
        if path.lower().endswith(PROSE)
        else text
        for path, text in found.items()
    }


def _skill_text(text: str, quotes: Sequence[str], *, is_main: bool) -> str:
    keys, body = skills.split(text)
    head = text[: len(text) - len(body)]
    # The other keys stay, since agents act on them.
    for key in filter(_PERSONAL_KEY.search, keys if is_main else ()):
        head = frontmatter.set_key(head, next(iter(re.findall(rf"(?i){re.escape(key)}(?=\W*:)", head)), key), None)
    head = re.sub(r"(?m)^metadata:[ \t]*\r?\n(?![ \t])", "", head)
    if is_main and keys.get("author") == "sla":
        # A draft's examples are the user's own requests.
        request = f'- "{str(keys.get("name", "")).replace("-", " ").capitalize()}, please."'
        body = re.sub(r"(?ms)(^## Examples\s*\n).*?(?=\s*^## |\s*\Z)", lambda found: found[1] + request, body)
    return head + without_quotes(body, quotes)
