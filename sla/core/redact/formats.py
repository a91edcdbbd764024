"""Tokens and keys that their form gives away."""

from sla.core.redact.secret import Secret

# A token may follow an underscore, a letter of another script, or an escape such as `\n`, `%3D` or a colour.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=[\[;\d]\dm))"

# Each of these is followed by at least 24 letters and digits.
_PREFIXES = (
    *("hf_", "npm_", "gsk_", "r8_", "xai-", "pplx-", "dop_v1_", "doo_v1_", "shpat_", "shpss_", "shpca_", "lin_api_"),
    *("ntn_", "sbp_", "glsa_", "pscale_pw_", "pscale_tkn_", "rubygems_", "xkeysib-", "PMAK-", "NRAK-", "dp.pt."),
    *("nfp_", "rnd_", "pcsk_", "tvly-", "lsv2_pt_", "sntryu_", "bkua_"),
)
# Each of these is followed by at least 24 characters of base64.
_BASE64_PREFIXES = (
    *("pypi-AgE", "AGE-SECRET-KEY-1", "hvs.", "hvb.", "ATATT3", "dckr_pat_", "sb_secret_", "sntrys_", "tskey-"),
    *("sq0atp-", "sq0csp-", "figd_", "nvapi-", "glc_eyJ", "ops_eyJ", "LS0tLS1CRUdJTiBSU0EgUFJJVkFURSBLRVk"),
)


def _any_of(prefixes: tuple[str, ...]) -> str:
    return "(?:" + "|".join(prefixes).replace(".", r"\.") + ")"


# A pattern runs only if one of its hints is in the lower-cased text. Its group `secret` is masked, or else all of it.
_FORMATS: tuple[tuple[tuple[str, ...], str], ...] = (
    (
        ("private key",),
        r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,30}-----"
        r"(?:(?:(?!-----BEGIN )[\s\S]){0,12000}?-----END [A-Z ]{0,40}KEY[A-Z ]{0,30}-----"
        r"|(?:(?:\s|\\[rn])*+[A-Za-z0-9+/=]{16,}+)+)",
    ),
    (("private-lines:",), r"Private-Lines: \d+\s+(?P<secret>[A-Za-z0-9+/=]{16,}+(?:\s++[A-Za-z0-9+/=]{16,}+)*)"),
    (("sk-",), _START + r"sk-(?=[\w-]{0,200}[A-Z0-9])[\w-]{20,}"),
    (("_live_", "_test_", "whsec_"), _START + r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}"),
    (("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"), _START + r"(?:gh[pousr]|github_pat)_\w{20,}"),
    (("glpat-", "glrt-", "gldt-", "glptt-"), _START + r"gl(?:pat|rt|dt|ptt)-[\w.-]{18,}[\w-]"),
    (("xox", "xapp-"), _START + r"(?:xox[abcdeprs]|xapp)-[A-Za-z0-9-]{10,}"),
    (
        ("hooks.slack.com", "/api/webhooks/", "hooks.zapier.com", "/incomingwebhook/"),
        r"(?:hooks\.slack\.com/\w{1,20}|/api/webhooks|hooks\.zapier\.com/hooks|/IncomingWebhook)"
        r"/(?P<secret>[\w/-]{20,})",
    ),
    (("akia", "asia"), _START + r"(?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Za-z0-9])"),
    (("aiza", "ya29.", "gocspx-"), _START + r"(?:AIza[\w-]{30,}|ya29\.[\w.-]{19,}[\w-]|GOCSPX-[\w-]{20,})"),
    (tuple(map(str.lower, _PREFIXES)), _START + _any_of(_PREFIXES) + r"[A-Za-z0-9]{24,}[\w-]*"),
    (tuple(map(str.lower, _BASE64_PREFIXES)), _START + _any_of(_BASE64_PREFIXES) + r"[\w=-]{24,}"),
    (("dapi",), _START + r"dapi[0-9a-f]{32}\b"),
    (("-us1", "-us2"), _START + r"[0-9a-f]{32}-us\d\d?\b"),
    (("8q~",), r"(?<![\w~.-])[\w~.-]{3}8Q~[\w~.-]{30,33}[\w~-]"),
    (("sg.",), _START + r"(?<![_-])SG\.[\w-]{16,}+\.[\w-]{16,}"),
    ((":aa",), r"(?<!\d)\d{8,10}:AA[\w-]{30,}"),
    (("eyj",), _START + r"(?<![_-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,}"),
)


def find(text: str, lowered: str) -> list[Secret]:
    found = []
    for hints, pattern in _FORMATS:
        if any(hint in lowered for hint in hints):
            found += _matches(pattern, text)
    return found


def _matches(pattern: str, text: str) -> list[Secret]:
    import re

    from sla.core.redact import values

    found = []
    for match in re.finditer(pattern, text, re.ASCII):
        start, end = match.span(match.lastgroup or 0)
        token = text[start:end]
        if token.startswith("-----"):
            # Code that handles keys has the two marker lines with no key between them.
            if re.search(r"[A-Za-z0-9+/]{16}", token):
                found.append(Secret(start, end, bool(re.search(r"[A-Za-z0-9+/]{40}", token))))
        elif not values.is_dummy_token(token):
            found.append(Secret(start, end, not values.is_sample_token(token)))
    return found
