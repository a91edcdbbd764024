"""Finds the value that belongs to a sensitive name, in code, configuration and commands."""

import re
from collections.abc import Iterator
from itertools import chain

from sla.core.redact import prose, values
from sla.core.redact.secret import Secret
from sla.core.redact.syntax import CLOSE, NEXT_LINE, match_at
from sla.core.redact.values import LAST, LITERAL, NEARBY, STATED
from sla.runtime import secret_names
from sla.runtime.secret_names import REACH, Name

_TYPE = r"(?:: ?&?[A-Za-z][\w.\[\]| ]{1,30}?| string)"
_ASSIGNMENT = (
    rf"{CLOSE}(?:{_TYPE}(?= ?=))?[ \t]{{0,40}}(?P<sign>===?|=>|[:?]?=|:-(?=\S)|[:：]|->|→)(?:\*\*)?[ \t]{{0,40}}"
)
# The other ways in which a language ties a value to a name. Each ends where the value starts.
_LINKS = (
    # <password>VALUE</password>
    r"""(?: [\w:]{1,20}="[^"\n]{0,200}"){0,3}>(?:<!\[CDATA\[)?(?=[^<\n]{1,200}(?:</|\]\]))""",
    # `name: NAME` and `value: VALUE`, in YAML, JSON or XML
    r"""["']?,?\s{1,40}["']?(?i:(?:parameter)?value)["']? ?[:=] ?""",
    r"""["']?,["']?(?i:(?:parameter)?value)["']? ?[:=] ?""",
    r"</(?:key|name)>\s{0,40}<(?:string|value)>",
    r'">(?=[^<\n]{1,200}</(?:string|property|entry)>)',
    # Terraform's variable "NAME" { default = VALUE }
    r'" \{[^{}]{0,200}?\b(?:default|value) {1,20}= ',
    # gh secret set NAME --body VALUE
    r"""["']? (?:--\w{1,20} \S{1,60} ){0,2}(?:--body|-b|--value|--secret-string)[ =]""",
)
_ANY_LINK = "|".join(_LINKS)
# In a pair of `name:` and `value:`, the value can come first.
_VALUE_ABOVE = r"""(?:- value:|\{\s*"value":) ([^\n]+?),?\s+"?name"?: "?$"""
# In an AWS resource name, what follows `secret:` says where a secret is kept.
_IN_ARN = r"\barn:aws[\w:-]*:$"
# define("NAME", "VALUE") and setPassword("VALUE"). Lists and lookups have these forms too.
_ARGUMENT = r"""(?:["'], ?|\()(?=["'])"""
# process.env.NAME || "VALUE"
_FALLBACK = r"""(?:["'][\])] or|["'\])]{0,2} (?:\|\||\?\?)) (?=["'])"""

_QUOTED = (
    r"""(?:[bfru@]|\[\]byte\(|Some\()?(?P<quote>["'`“‘「])(?P<value>(?:\\.|[^\n\\]){0,400}?)(?:(?P=quote)|[”’」])"""
)
_TRIPLE_QUOTED = r"""(?P<quote>'{3}|"{3})\n?(?P<value>[^\n]{1,400}?)\n?(?P=quote)"""
# In JSON that is itself inside a string.
_ESCAPED = r"""\\(?P<quote>")(?P<value>[^\n\\]{0,400})\\["]"""
# A word ends before the next field of a URL or a connection string, a closing tag, or an escaped line break.
_END = (
    r"""[&,][a-z]{2}[a-z_.-][\w.-]{0,30}=|&[a-z]{1,2}=|; ?(?:[A-Z]?[a-z]{2}|[A-Z]{3})[A-Za-z ]{0,30}="""
    r"""|</|\]\]>|\\n|["'](?![A-Za-z0-9])|\*\*(?:[\s:.,]|$)"""
)
_CHARACTER = rf"(?:(?!{_END})[^\s`\u2000-\U0010ffff])"
_WORD = rf"{_CHARACTER}{{1,{values.MAX_JUDGED}}}"


def find(text: str, names: list[Name]) -> list[Secret]:
    found: list[Secret] = []
    for index, name in enumerate(names):
        if found and name.start < found[-1].end:
            continue
        phrase = prose.phrase(text, name)
        if phrase:
            found.append(phrase)
            continue
        if name.kind == secret_names.PHRASE:
            continue
        prose_range = _prose_range(names, index)
        candidates = chain(_candidates(text, name, prose_range), _strings_near(text, name, *prose_range))
        for position, placement in candidates:
            secret = _secret_at(text, position, name, placement)
            if secret:
                found.append(secret)
                break
    return found


def _prose_range(names: list[Name], index: int) -> tuple[int, int]:
    """Return the range of text that may be about this name. It ends three names away, so many names stay cheap."""
    start = max(names[index].start - REACH, 0)
    end = names[index].end + REACH
    if index >= 3:
        start = max(start, names[index - 3].start)
    if index + 3 < len(names):
        end = min(end, names[index + 3].start)
    return start, end


def _candidates(text: str, name: Name, prose_range: tuple[int, int]) -> Iterator[tuple[int, str]]:
    """Yield each position at which the name's value may start, with its placement (see `values`)."""
    word = text[name.start : name.end]
    if word.strip("n_") == "PASS" and text.startswith(": ", name.end):
        return  # This is the verdict of a test.
    before = max(name.start - REACH, 0)
    if text[name.end : name.end + 1] == ":" and re.search(_IN_ARN, text[before : name.start]):
        return
    above = re.search(_VALUE_ABOVE, text[before : name.start])
    if above:
        yield before + above.start(1), LITERAL
    link = match_at(_ANY_LINK, text, name.end)
    if link:
        yield link.end(), LITERAL
        return
    if "session" in word.lower() and match_at(r"""["']?: ["']?[0-9a-f]{8}-""", text, name.end):
        return  # This is how agents and logs name a conversation.
    link = match_at(_ASSIGNMENT, text, name.end)
    if link:
        yield link.end(), _placement_after_assignment(text, name, link)
        below = match_at(NEXT_LINE, text, link.end())
        if below:
            yield below.end(), NEARBY
        return
    link = match_at(_FALLBACK, text, name.end)
    if link:
        yield link.end(), STATED
        return
    link = match_at(_ARGUMENT, text, name.end)
    if link:
        yield link.end(), NEARBY
        return
    gap = match_at(rf"{CLOSE}[ \t]{{1,40}}(?![-<>|])", text, name.end)
    if gap and not prose.is_id_beside(name, text, gap.end()):
        yield gap.end(), _placement_after_space(text, name, gap.end())
    yield from prose.candidates(text, name, *prose_range)


def _strings_near(text: str, name: Name, start: int, end: int) -> Iterator[tuple[int, str]]:
    """Yield the string arguments of calls in the name's line, as in `field("#password").type("VALUE")`."""
    if name.kind not in (secret_names.PASSWORD, secret_names.CHOSEN_KEY):
        return
    start = max(start, text.rfind("\n", start, name.start) + 1)
    line = text[start:end].partition("\n")[0]
    for argument in re.finditer(r"""\(b?(?=["'])""", line):
        yield start + argument.end(), NEARBY


def _placement_after_space(text: str, name: Name, position: int) -> str:
    """Return the placement of a value that follows a space, as in `--password VALUE` and `PASSWORD 'VALUE'`."""
    word = text[name.start : name.end]
    if word.isupper() and text.startswith("'", position):
        return LITERAL
    if word.startswith("-") and name.kind in (secret_names.PASSWORD, secret_names.CHOSEN_KEY):
        return LITERAL if _ends_command(text, position) else STATED
    if word == "PIN" or word.lower().endswith("secret"):
        return STATED
    if name.kind == secret_names.PASSWORD and word.lower() not in ("pass", "passwords"):
        return STATED
    return NEARBY


def _placement_after_assignment(text: str, name: Name, link: re.Match[str]) -> str:
    """Return the placement of an assigned value. In a shell or a properties file, it can only be a literal."""
    word = text[name.start : name.end]
    before = text[max(name.start - 60, 0) : name.start]
    if link[0] == "=":
        starts_line = bool(re.search(r"(?:^|\n)[\w.]*$", before))
        if word.isupper() or word.startswith("-") or starts_line or before.endswith((";", "?", "&")):
            return LITERAL
    is_last = match_at(r"[^\s,;]{1,200}[ \t]*(?:\n|$)", text, link.end())
    if link["sign"] != ":" or not is_last or word == "pass":
        return STATED
    return LITERAL if word.isupper() and "_" in word else LAST


def _ends_command(text: str, position: int) -> bool:
    """Whether the line ends or another option follows after this word, unlike in "the --password option is unsafe"."""
    return bool(match_at(r"\S{1,200}(?: -| \\|[ \t]*(?:\n|$))", text, position))


def _secret_at(text: str, position: int, name: Name, placement: str) -> Secret | None:
    """Read the quoted string or the word at this position, and return it if it is a secret."""
    for pattern in (_TRIPLE_QUOTED, _QUOTED, _ESCAPED):
        quoted = match_at(pattern, text, position)
        if not quoted:
            continue
        # Backticks hold code as often as they hold a literal.
        if placement in (STATED, LAST) and quoted["quote"] != "`":
            placement = LITERAL
        return values.judge(text, *quoted.span("value"), name.kind, placement)
    # The whole assignment can be in quotes, as in Environment="NAME=two words".
    quote = text[name.start - 1 : name.start]
    if quote in ('"', "'") and text[name.end : position] == "=":
        rest = match_at(rf"((?:[^\s={quote}]++ ){{1,7}}[^\s={quote}]++){quote}", text[position : position + 200], 0)
        if rest:
            secret = values.judge(text, position, position + rest.end(1), name.kind, LITERAL)
            if secret:
                return secret
    word = match_at(r"""(?:\*\*|pass:|["'])?(""" + _WORD + ")", text, position)
    if not word:
        return None
    start = word.start(1)
    value = word[1]
    if re.match(r"(?:[A-Z_]{3,}|[a-z_.-]{3,})=[^=]", value):
        return None  # The name has no value, and this is the next assignment.
    secret = values.judge(text, start, start + len(values.strip_punctuation(value)), name.kind, placement)
    if secret and len(value) == values.MAX_JUDGED:
        # Only the start of a long value was judged, but all of it is masked.
        whole = match_at(f"{_CHARACTER}++", text, start)
        if whole:
            secret.end = start + len(values.strip_punctuation(whole[0]))
    return secret
