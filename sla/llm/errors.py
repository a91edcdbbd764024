"""Why a call failed, and whether its prompt can be to blame."""

import re
from collections.abc import Mapping

from sla.agents.calls import Answer
from sla.core.errors import SlaError
from sla.core.redact import MASK, redact

QUOTED_CHARACTERS = 240
# A bare number could be a line of a traceback.
_STATUS = re.compile(
    r"(?im)(?:^|\b(?:http(?:/[\d.]+)?|status|code|error)\W{1,4})(?<!exit code )([45]\d\d)\b(?![.:]\d)"
    r"|\b([45]\d\d)\W{1,3}(?:unauthorized|forbidden|too many|internal|bad|service|gateway|not found|client|server)"
)
_LOGIN = re.compile(
    r"(?i)not (?:logged|signed) in|\b(?:log|sign) ?in\b|unauthori[sz]ed|authenticat|forbidden|api[ _-]?key|credentials"
    r"|token (?:has |is )?(?:expired|revoked)|refresh token|missing environment variable"
)
_LIMIT = re.compile(r"(?i)rate.?limit|too many requests|quota|(?:usage|session|weekly) limit|hit your|credit|billing")
_SERVICE = re.compile(
    r"(?i)overloaded|high demand|service.?unavailable|internal.?server|bad.?gateway|connection.?(?:error|refused|reset"
    r"|failed)|(?:cannot|unable to|could not|couldn't|failed to) (?:connect|resolve)|error sending request|reconnecting"
    r"|network|ECONN|ENOTFOUND|EAI_AGAIN|name or service|name resolution|stream disconnected"
)
_MODEL = re.compile(r"(?i)\bmodels?(?:\b|_|NotFound)|NotFoundError")
_TOO_LONG = re.compile(r"(?i)too (?:long|large)|context.?(?:length|window)|token limit")
_USAGE = re.compile(r"(?i)(?:unknown|unrecognized|unexpected) (?:option|argument|flag|config)|error loading config")
_MISSING = re.compile(r"(?i)no such file|cannot find module|no module named|can(?:no|')t open|command not found")


class ModelError(SlaError):
    """`is_outage` says that the prompt is not to blame, so any other would have failed too."""

    def __init__(self, message: str, *, is_outage: bool = False, tokens_in: int = 0, tokens_out: int = 0) -> None:
        super().__init__(" ".join(redact(message).split()))
        self.is_outage, self.tokens_in, self.tokens_out = is_outage, tokens_in, tokens_out


def _ending(answer: Answer) -> str:
    return answer.error[-2000:]


def _status(answer: Answer) -> int:
    found = _STATUS.search(_ending(answer))
    return answer.status or (int(found[1] or found[2]) if found else 0)


def refuses_model(answer: Answer) -> bool:
    """Gateways give any status for a model that they lack, so the words count too."""
    status = _status(answer)
    if not answer.error or status == 429 or _LIMIT.search(_ending(answer)):
        return False
    return status in (400, 403, 404, 422) or bool(_MODEL.search(_ending(answer)))


def outage(answer: Answer, how_to_log_in: str) -> tuple[str, str] | None:
    """The cause and the fix, unless the prompt may be to blame."""
    status, words = _status(answer), _ending(answer)
    if _TOO_LONG.search(words):
        return None
    if status in (402, 429) or _LIMIT.search(words):
        return "has reached a limit of its login", "Wait, or set review.agent to another agent."
    if status in (401, 403) or (not status and _LOGIN.search(words)):
        return "has no login that works", how_to_log_in
    if status >= 500 or _SERVICE.search(words):
        return "could not reach its model", "Check the network, or wait until the service is back."
    if status == 404 or (_MODEL.search(words) and re.search(r"(?i)not.?(?:found|supported|exist)|invalid", words)):
        return "was refused its model", "Name another with `sla config set review.model MODEL`."
    if _USAGE.search(words):
        return "did not accept its options", "Update it and sla, and check its own config."
    if _MISSING.search(words):
        return "lacks a file or a program", "It runs in an empty folder, so give full paths."
    return None


def quoted(text: str, environment: Mapping[str, str]) -> str:
    """The end of a program's complaint. A server may repeat a key of any shape, so the known ones are masked too."""
    text = text[-20_000:]
    for name, value in environment.items():
        if len(value) > 7 and re.search(r"(?i)key|token|secret|password", name):
            text = text.replace(value, MASK)
    text = redact(re.sub(r"\x1b\[[\d;?]*[A-Za-z]", "", text))
    line = "".join(filter(str.isprintable, " ".join(text.split()))).rstrip(".")
    half = QUOTED_CHARACTERS // 2
    return line if len(line) <= QUOTED_CHARACTERS else f"{line[:half]} ... {line[-half:]}"
