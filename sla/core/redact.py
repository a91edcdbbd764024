"""Takes credentials out of text before it is written anywhere."""

MASK = "[redacted]"

_NAMES = r"(?:pass(?:word|wd|phrase)|secret|token|credentials?|(?:api|access|private|secret|account|auth)[_-]?key)"
_NAME_HINTS = ("pass", "secret", "token", "credential", "key", "pwd")
# Not a placeholder, a variable, a call, a path, an address or an earlier mask.
_LITERAL = r"(?![$<{%\[(*~/.]|\w+://|(?:os|process|env|self|config|settings|secrets|req|request)\.|[\w.]+[(\[])"
_VALUE = r"[^\s\"'`,;]"

# Each pattern comes with words that must occur in the lower-cased text, so most prompts compile no pattern at all.
# The group `secret` is masked, or the whole match where there is none.
_PATTERNS: tuple[tuple[tuple[str, ...], str], ...] = (
    (("private key",), r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*KEY[A-Z ]*-----|\Z)"),
    (("sk-",), r"\bsk-(?=[\w-]{0,200}[A-Z0-9])[\w-]{20,}"),
    (("_live_", "_test_", "whsec_"), r"\b(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}"),
    (("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"), r"\b(?:gh[pousr]|github_pat)_\w{20,}"),
    (("glpat-", "glrt-", "gldt-"), r"\bgl(?:pat|rt|dt)-[\w.-]{18,}[\w-]"),
    (("xox", "xapp-"), r"\b(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}"),
    (("hooks.slack.com", "/api/webhooks/"), r"(?:hooks\.slack\.com/\w+|/api/webhooks)/(?P<secret>[\w/-]{20,})"),
    (("akia", "asia"), r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    (("aiza", "ya29.", "gocspx-"), r"\b(?:AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,})"),
    (
        ("hf_", "npm_", "gsk_", "r8_", "xai-", "pplx-", "dop_v1_", "shpat_", "lin_api_", "ntn_", "sbp_", "dckr_pat_"),
        r"\b(?:(?:hf|npm|gsk|r8|dop_v1|shpat|lin_api|ntn|sbp|dckr_pat)_|(?:xai|pplx)-)[A-Za-z0-9]{24,}[\w-]*",
    ),
    (("pypi-", "age-secret-key-", "hvs."), r"\b(?:pypi-AgE|AGE-SECRET-KEY-1|hvs\.)[\w-]{24,}"),
    (("sg.",), r"\bSG\.[\w-]{16,}\.[\w-]{16,}"),
    ((":aa",), r"(?<!\d)\d{8,10}:AA[\w-]{30,}"),
    (("eyj",), r"(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}"),
    (("://",), r"://[^\s:/@]{0,200}:(?P<secret>(?![$<{\[])[^\s/]{1,200})@"),
    (("://",), r"://(?P<secret>[A-Za-z0-9]{24,200})@"),
    (("bearer ",), r"(?i)\bbearer +(?P<secret>(?=[\w.~+/-]{0,200}\d)[\w.~+/-]{16,}=*)"),
    (("authorization",), r"(?i)\bauthorization[\"']?: *[\"']?(?:basic|bearer|token) +(?P<secret>[\w.~+/-]{12,}=*)"),
    (("curl",), r"\bcurl\b[^\n]{0,300}? (?:-u|--user)[ =][\"']?[^\s:]{1,100}:(?P<secret>(?![$<{\[])[^\s\"']+)"),
    (("mysql",), r"\bmysql\w*\b[^\n]{0,200}? -p(?P<secret>(?![$<{\[])\S{4,})"),
    (("sig=",), r"[?&]sig=(?P<secret>[\w%+/=-]{20,})"),
    # password: "anything in quotes"
    (_NAME_HINTS, rf"(?i){_NAMES}[\"']? ?(?:=>?|:=?) ?([\"'])(?P<secret>{_LITERAL}[^\"'\n]{{6,200}})\1"),
    # DB_PASSWORD=anything
    (_NAME_HINTS, rf"(?:(?i:{_NAMES}|_pass|_pwd|;pwd)|_KEY|_KEY_BASE)=[\"']?(?P<secret>{_LITERAL}{_VALUE}{{6,}})"),
    # "the token is x", "token: x", "--token x": in prose, only a value that mixes letters with digits or symbols.
    (
        _NAME_HINTS,
        rf"(?i)(?:{_NAMES}|\b(?:api|access|secret) key)[\"']?(?: for [\w .-]{{1,40}}?)?"
        r"(?: (?:is|was|to):?| ?[:=]|) +[\"'`]?"
        rf"(?P<secret>{_LITERAL}(?={_VALUE}{{0,200}}[a-z])(?={_VALUE}{{0,200}}(?:\d|[!@#$%^&*]\w))"
        rf"(?!(?:sha|utf|base|argon|pbkdf|aes|oauth|[hre]s)-?\d|\d+-?[a-z]+\b){_VALUE}{{6,}}[^\s\"'`,;.)])",
    ),
)


def redact(text: str) -> str:
    lowered = text.lower()
    for hints, pattern in _PATTERNS:
        if any(hint in lowered for hint in hints):
            text = _mask(pattern, text)
    return text


def _mask(pattern: str, text: str) -> str:
    import re

    def masked(match: re.Match[str]) -> str:
        start, end = match.span("secret" if "secret" in match.re.groupindex else 0)
        return text[match.start() : start] + MASK + text[end : match.end()]

    return re.sub(pattern, masked, text)
