"""Works out from a program's error output why a call failed, and whether another prompt would fail too."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from sla.agents.calls import Answer
from sla.core.errors import SlaError
from sla.core.redact import MASK, redact

QUOTED_CHARACTERS = 240
# An HTTP status needs some context, because a bare number could be a line number in a traceback.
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
_NOT_FOUND = re.compile(r"(?i)not.?(?:found|supported|exist)|invalid")
_TOO_LONG = re.compile(r"(?i)too (?:long|large)|context.?(?:length|window)|token limit")
_USAGE = re.compile(r"(?i)(?:unknown|unrecognized|unexpected) (?:option|argument|flag|config)|error loading config")
_MISSING = re.compile(r"(?i)no such file|cannot find module|no module named|can(?:no|')t open|command not found")
_SECRET_NAME = re.compile(r"(?i)key|token|secret|password")
_ANSI_ESCAPE = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")


class ModelError(SlaError):
    """A call to a model failed. `is_outage` means that any other prompt would have failed too."""

    def __init__(self, message: str, *, is_outage: bool = False, tokens_in: int = 0, tokens_out: int = 0) -> None:
        super().__init__(" ".join(redact(message).split()))
        self.is_outage = is_outage
        self.tokens_in = tokens_in
        self.tokens_out = tokens_out


@dataclass(frozen=True)
class ModelOutage:
    """A failure that has nothing to do with the prompt. `cause` follows the program's name in a sentence."""

    cause: str
    fix: str


def _end_of_error(answer: Answer) -> str:
    return answer.error[-2000:]


def _http_status(answer: Answer) -> int:
    if answer.status:
        return answer.status
    found = _STATUS.search(_end_of_error(answer))
    return int(found[1] or found[2]) if found else 0


def refuses_model(answer: Answer) -> bool:
    """Whether the service does not offer the model that was asked for."""
    status = _http_status(answer)
    text = _end_of_error(answer)
    if not answer.error or status == 429 or _LIMIT.search(text):
        return False
    # Gateways answer with all kinds of status for a model that they lack, so the text counts too.
    return status in (400, 403, 404, 422) or bool(_MODEL.search(text))


def outage(answer: Answer, how_to_log_in: str) -> ModelOutage | None:
    """Returns None if the prompt may have caused the failure."""
    status = _http_status(answer)
    text = _end_of_error(answer)
    if _TOO_LONG.search(text):
        return None
    if status in (402, 429) or _LIMIT.search(text):
        return ModelOutage("has reached a limit of its login", "Wait, or set review.agent to another agent.")
    if status in (401, 403) or (not status and _LOGIN.search(text)):
        return ModelOutage("has no login that works", how_to_log_in)
    if status >= 500 or _SERVICE.search(text):
        return ModelOutage("could not reach its model", "Check the network, or wait until the service is back.")
    if status == 404 or (_MODEL.search(text) and _NOT_FOUND.search(text)):
        return ModelOutage("was refused its model", "Name another with `sla config set review.model MODEL`.")
    if _USAGE.search(text):
        return ModelOutage("did not accept its options", "Update it and sla, and check its own config.")
    if _MISSING.search(text):
        return ModelOutage("lacks a file or a program", "It runs in an empty folder, so give full paths.")
    return None


def summarize(error_output: str, environment: Mapping[str, str]) -> str:
    """Shortens a program's error output to one line without secrets."""
    text = error_output[-20_000:]
    # A server may echo a key in a form that `redact` does not know.
    for name, value in environment.items():
        if len(value) > 7 and _SECRET_NAME.search(name):
            text = text.replace(value, MASK)
    text = redact(_ANSI_ESCAPE.sub("", text))
    line = " ".join(text.split())
    line = "".join(filter(str.isprintable, line)).rstrip(".")
    if len(line) <= QUOTED_CHARACTERS:
        return line
    half = QUOTED_CHARACTERS // 2
    return f"{line[:half]} ... {line[-half:]}"
