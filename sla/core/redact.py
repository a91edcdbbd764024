"""Takes credentials out of text before it is written anywhere."""

MASK = "[redacted]"

# Not a placeholder, a variable or an earlier mask.
_LITERAL = r"(?![$<{%\[*])"
# A key may follow an underscore, a letter of another script, or an escape such as `\n`, `%3D` or a colour.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=[\[;\d]\dm))"
_LOGIN = r"(?:sshpass|mysql\w*|mongo\w*|(?:docker|podman|helm registry|az) login)"

# Each pattern comes with words that must occur in the lower-cased text, so most prompts compile no pattern at all.
# The group `secret` is masked, or the whole match where there is none.
_PATTERNS: tuple[tuple[tuple[str, ...], str], ...] = (
    (
        ("private key",),
        r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----"
        r"(?:(?:(?!-----BEGIN )[\s\S]){0,12000}?-----END [A-Z ]*KEY[A-Z ]*-----"
        r"|(?:(?:\s|\\[rn])*+[A-Za-z0-9+/=]{16,}+)+)",
    ),
    (("sk-",), _START + r"sk-(?=[\w-]{0,200}[A-Z0-9])[\w-]{20,}"),
    (("_live_", "_test_", "whsec_"), _START + r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}"),
    (("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"), _START + r"(?:gh[pousr]|github_pat)_\w{20,}"),
    (("glpat-", "glrt-", "gldt-"), _START + r"gl(?:pat|rt|dt)-[\w.-]{18,}[\w-]"),
    (("xox", "xapp-"), _START + r"(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}"),
    (("hooks.slack.com", "/api/webhooks/"), r"(?:hooks\.slack\.com/\w+|/api/webhooks)/(?P<secret>[\w/-]{20,})"),
    (("akia", "asia"), _START + r"(?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Za-z0-9])"),
    (("aiza", "ya29.", "gocspx-"), _START + r"(?:AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,})"),
    (
        ("hf_", "npm_", "gsk_", "r8_", "xai-", "pplx-", "dop_v1_", "shpat_", "lin_api_", "ntn_", "sbp_", "dckr_pat_"),
        _START + r"(?:(?:hf|npm|gsk|r8|dop_v1|shpat|lin_api|ntn|sbp|dckr_pat)_|(?:xai|pplx)-)[A-Za-z0-9]{24,}[\w-]*",
    ),
    (("pypi-", "age-secret-key-", "hvs.", "atatt3"), _START + r"(?:pypi-AgE|AGE-SECRET-KEY-1|hvs\.|ATATT3)[\w=-]{24,}"),
    (("sg.",), _START + r"SG\.[\w-]{16,}\.[\w-]{16,}"),
    ((":aa",), r"(?<!\d)\d{8,10}:AA[\w-]{30,}"),
    (("eyj",), _START + r"(?<![_-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}"),
    (("://",), rf"://[^\s:/@]{{0,200}}:(?P<secret>{_LITERAL}(?!\d+[/?#])\S{{1,200}})@(?=[\w\[])"),
    (("://",), r"://(?P<secret>[A-Za-z0-9]{24,200})@"),
    (("bearer ",), r"(?i)\bbearer +(?P<secret>(?=[\w.~+/-]{0,200}\d)[\w.~+/-]{16,}=*)"),
    (("authorization",), r"(?i)\bauthorization[\"']?: *[\"']?(?:basic|bearer|token) +(?P<secret>[\w.~+/-]{12,}=*)"),
    (("curl",), rf"\bcurl\b[^\n]{{0,300}}? (?:-u|--user)[ =][\"']?[^\s:]{{1,100}}:(?P<secret>{_LITERAL}[^\s\"']+)"),
    ((" -p",), rf"\b{_LOGIN}\b[^\n]{{0,200}}? -p(?:(?<!mysql -p) (?=\S*\d|[\"']))?(?P<secret>{_LITERAL}\S{{4,}})"),
)

_NAME_HINTS = ("pass", "pwd", "secret", "token", "credential", "key", "auth", "session", "sig=")
# What follows one of these is secret unless it is plainly code. What follows the others must look random.
_SURE_NAMES = r"pass(?:word|wd|phrase)|[_-]pass|[_;]pwd|(?:api|access|private|secret|account)[ _-]?key|[_-]secret"
_OTHER_NAMES = r"secret|token|credentials?|key(?:[_-](?:data|base))?|auth|session_?id|sig"
_NAMED_VALUE = (
    rf"(?i)(?:(?P<sure>{_SURE_NAMES})|{_OTHER_NAMES})(?![a-z])(?:[\"'`]|\*\*)?"
    r"(?:(?P<sign> {0,30}(?:=>?|:=?|>)(?:\*\*)? {0,30})"
    r"|(?: for [\w .-]{1,40}?(?: is|:)| (?:is|was|to):?)? +)"
    r"""(?=(?P<quote>["'`])(?P<quoted>[^"'`\n]{4,4000})(?P=quote)|(?P<bare>[^\s"'`,;<]{4,4000}))"""
)
_CODE = (
    r"[$<{%\[(*~=]|\.{0,2}/[a-z_.-]+(?:/|$)|\w+://|(?:os|process|env|self|config|settings|secrets|req)\.|[a-z_.]+[(\[]"
)


def redact(text: str) -> str:
    lowered = text.lower()
    for hints, pattern in _PATTERNS if text else ():
        if any(map(lowered.__contains__, hints)):
            text = _mask(text, _spans(pattern, text))
    return _mask(text, _named_values(text)) if _may_name_a_value(lowered) else text


def _mask(text: str, spans: list[tuple[int, int]]) -> str:
    pieces, position = [], 0
    for start, end in spans:
        if start >= position:
            pieces += [text[position:start], MASK]
            position = end
    return "".join(pieces) + text[position:]


def _spans(pattern: str, text: str) -> list[tuple[int, int]]:
    import re

    return [
        match.span("secret" if "secret" in match.re.groupindex else 0) for match in re.finditer(pattern, text, re.ASCII)
    ]


def _may_name_a_value(lowered: str) -> bool:
    """Prose about tokens and keys is common. Most values need a sign, a digit or a symbol shortly after its name."""
    for hint in _NAME_HINTS:
        for rest in lowered.split(hint)[1:]:
            if rest.startswith("word is") or any(
                character in "=:>!@#$%^&*0123456789" for character in hint + rest[:90]
            ):
                return True
    return False


def _named_values(text: str) -> list[tuple[int, int]]:
    import re

    spans, judged_up_to = [], 0
    for match in re.finditer(_NAMED_VALUE, text):
        if match.start() < judged_up_to - 200:
            continue  # Deep inside a long value. Judging its every tail would take quadratic time.
        group = "quoted" if match["quoted"] else "bare"
        value = match[group] if match["quoted"] else re.split(r"&\w+=", match[group])[0].rstrip(".)?:")
        judged_up_to = match.end(group)
        if not re.match(_CODE, value) and _is_secret(value, bool(match["sure"]), match["sign"], bool(match["quoted"])):
            spans.append((match.start(group), match.start(group) + len(value)))
    return spans


def _is_secret(value: str, is_sure: bool, sign: str | None, is_quoted: bool) -> bool:
    import re

    runs = [run for run in re.findall(r"[a-zA-Z\d]{10,}", value) if not (run.isalpha() or run.isdigit())]
    if runs or re.fullmatch(r"(?i)[0-9a-f-]{32,}", value):
        # Not `oauth2Client` or `refreshToken2`.
        return is_sure or not re.fullmatch(r"[A-Za-z]+\d{1,3}(?:[A-Z][a-z]+)+|(?:[A-Z]?[a-z]+){2,}\d", value)
    if not is_sure:
        return (
            bool(sign)
            and re.fullmatch(r"(?=.*[a-z])(?=.*[A-Z].*[A-Z].*[A-Z].*[A-Z].*[A-Z])[\w+/=-]{20,}", value) is not None
        )
    if re.match(r"(?i:sha|utf|base|argon|pbkdf|aes|oauth)-?\d|\d+-?[a-z]+$|[A-Z]+(?:_[A-Z]+)+$", value):
        return False
    is_odd = re.search(r"\d|[!@#$%^&*]\w", value) is not None
    # `password: required` is prose or a schema, and `PASSWORD=required` is a password.
    is_stated = bool(sign) and (is_quoted or sign in ("=", ">") or len(value) > 11)
    return len(value) > 5 and (is_odd or is_stated or (len(value) > 18 and "/" not in value))
