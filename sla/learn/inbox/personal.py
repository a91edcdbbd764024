"""Removes personal data from a review note before a model sees it or a rule quotes it. Code is mostly left alone."""

import ipaddress
import re

from sla.core.screen import clean

PERSON = "[person]"
CODE = r"```[\s\S]{0,20000}?```|`[^`\n]{1,500}`"
_LOGIN = r"[A-Za-z0-9][A-Za-z0-9_-]{0,38}"
_ADDRESS = r"(?<![\w.+%-])(?!git@)[\w.+%-]{1,64}@(?!\dx\.)(?:[\w-]{1,63}\.){1,8}[^\W\d_]{2,24}\b"
_MASKS = (
    (rf"(?:\b[A-ZÀ-Þ][\w.'’-]{{0,30}} ){{2,3}}[<(]{_ADDRESS}[>)]", f"{PERSON} [email]"),
    (_ADDRESS, "[email]"),
    (
        r"(?im)^(\W{0,4}(?:author|reporter|(?:signed-off|co-authored|reviewed)-by): *)[^\W\d_][\w.'’ -]{1,60}",
        rf"\1{PERSON} ",
    ),
    (r"(?<![\w-])\d{3}-\d\d-\d{4}(?![\w-])", "[number]"),
    (r"(?i)\b[a-z]:[\\/]{1,2}Users[\\/]{1,2}(?:[\w.' -]{1,40}(?=[\\/])|[\w.-]+)", "~"),
    (r"(?:(?<![\w.~/-])|(?<=file://))(?:/mnt/[a-z]|/var)?/(?:home|Users)/[\w.-]+", "~"),
    (r"(?<![\w.+-])\+\d{1,3}(?:[ .-]{0,2}\(?\d\)?){7,12}(?!\d)", "[phone]"),
    (r"(?<![\w.-])(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}(?![\w-])", "[phone]"),
    (r"(?<![\w.:-])0[1-9]\d{0,3}(?:[ /-]\d{2,8}){1,4}(?<=[\d /-]{10})(?<!\d\d[/-]\d\d[/-]\d{4})(?![\w:-])", "[phone]"),
    (r"(?i)\b((?:phone|call|text|tel|mobile|whatsapp)\b[a-z :.]{0,12})\d(?:[ .-]?\d){6,13}\b", r"\1[phone]"),
    (rf"(?i)\b((?:github\.com|linkedin\.com/in|twitter\.com|x\.com)/){_LOGIN}(?![\w-]|/\w)", rf"\1{PERSON}"),
)
# A mention such as @ann. It does not match a package's scope, or a decorator with arguments or a dot.
_HANDLE = rf"(?<![\w@./-])@(?>({_LOGIN}))(?![(]|[./][A-Za-z_*])"
# Annotations that look like mentions, and that reviewers write without backticks.
_ANNOTATION = (
    r"(?i)params?|returns?|throws|deprecated|override|test|type|todo|ts-[a-z-]+|property|dataclass|staticmethod"
    r"|classmethod|abstractmethod|media|import|apply|inject|autowired|transactional|nullable|nonnull|latest"
)


_FIRST_NAME = r"[A-ZÀ-Þ][a-zß-ÿ]{2,20}"
_NAME = rf"(?P<name>{_FIRST_NAME}(?: {_FIRST_NAME})?|`@{_LOGIN}`)(?![\w/(`-]|\.\w)"
# Phrases that are used only with a person's name. A name that is found once is masked throughout the note.
_PEOPLE = (
    r"\b(?i:thanks(?: to)?|thank you|thx|hi|hey|hello|dear|cc|kudos to|(?:good|nice) catch|pair(?:ed|ing)? with"
    r"|(?:spoke|speak|talk|talked|chatted|discussed|agreed)(?: (?:this|it))? (?:to|with)|(?:reviewed|reported) by)"
    rf"[,:]? {_NAME}",
    rf"\b(?i:ask|asked|ping|tell|told|check with) {_NAME}(?= (?:about|first|before|if|whether|to|and)\b|[.,?!]|$)",
    rf"(?<![\w.`-]){_NAME} (?:said|asked|wrote|mentioned|pointed out|told me|thinks|agreed|and I|from the \w+ team)\b",
    rf"(?<![\w.`-]){_NAME}(?= [<(][\w.+%-]{{1,64}}@)",
    rf"(?m)^\W{{0,4}}(?i:author|reporter|(?:signed-off|co-authored|reviewed)-by): *{_NAME}",
)
# Capitalized words that can appear in those phrases but are not names.
_NO_NAMES = re.compile(
    "The|This|That|They|You|She|Who|What|Someone|Somebody|Nobody|Everyone|All|Team|There|For|And|But|Also|Then|When"
    "|Since|Like|Again|Please|Thanks|Ask|World|Reviewers?|Users?|Customers?|Security|Product|Legal|Support|Docs"
)


def scrubbed(text: str, note: str = "") -> str:
    """Masks the personal data in the text. Names and logins are collected from `note`, or else from the text itself."""
    text = clean(text)
    names = _names_in(note or text)
    for pattern, mask in _MASKS:
        text = re.sub(pattern, mask, text)
    text = _without_names(text, names)
    text = re.sub(r"(?<![\w.-])[3-6](?:[ -]?\d){12,18}(?![\w-])", _without_card, text)
    text = re.sub(r"(?<![\w.=@^~-])\d{1,3}(?:\.\d{1,3}){3}(?![\w-]|\.\d)", _without_address, text)
    authors = set(re.findall(rf"(?m)^## [\w ]+ by @({_LOGIN})[ ,]", note or text))
    authors.discard("ghost")  # GitHub shows this name for a deleted account.
    if authors:
        text = re.sub(rf"(?i)(?<![\w./-])@?(?:{'|'.join(sorted(authors))})(?![\w-]|[./]\w)", PERSON, text)
    return re.sub(f"{CODE}|{_HANDLE}", _without_handle, text)


def _names_in(note: str) -> set[str]:
    """Each word of the names of people, and the handles of those who are mentioned."""
    found: set[str] = set()
    for pattern in _PEOPLE:
        for match in re.finditer(pattern, note):
            found.update(word for word in match["name"].strip("`").split() if not _NO_NAMES.fullmatch(word))
    for match in re.finditer(f"{CODE}|{_HANDLE}", note):
        if _is_mention(match):
            found.add(f"@{match[1]}")
    return found


def _without_names(text: str, names: set[str]) -> str:
    """Masks the names in prose. In code a name is more likely a class, so there only a lone handle is masked."""

    def masked(match: re.Match[str]) -> str:
        word = match[0][1:-1] if match[0].startswith("`@") else match[0]
        return PERSON if word in names else match[0]

    text = re.sub(rf"{CODE}|(?<![\w./@-]){_FIRST_NAME}(?![\w/(-]|\.\w)", masked, text)
    return re.sub(rf"{re.escape(PERSON)} {re.escape(PERSON)}", PERSON, text)


def _is_mention(match: re.Match[str]) -> bool:
    """Whether a match of `CODE` or `_HANDLE` names a person. A login has no underscore, and a decorator often does."""
    handle = match[1]
    return bool(handle) and "_" not in handle and not re.fullmatch(_ANNOTATION, handle)


def _without_handle(match: re.Match[str]) -> str:
    return PERSON if _is_mention(match) else match[0]


def _without_card(match: re.Match[str]) -> str:
    """Masks the number if it passes the Luhn check, as a payment card's does."""
    checksum = 0
    for position, character in enumerate(reversed(re.findall(r"\d", match[0]))):
        digit = int(character)
        if position % 2 == 1:
            digit = sum(divmod(digit * 2, 10))
        checksum += digit
    return "[number]" if checksum % 10 == 0 else match[0]


def _without_address(match: re.Match[str]) -> str:
    try:
        return "[address]" if ipaddress.ip_address(match[0]).is_global else match[0]
    except ValueError:
        return match[0]
