"""JSON without importing `json`, which imports `re`: together they cost more than the rest of the hook."""

from __future__ import annotations

import _json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Defaults:
    strict = True
    object_hook = object_pairs_hook = array_hook = None
    parse_int = int
    parse_float = parse_constant = float


def json_loads(text: str) -> Any:
    """Raises ValueError for anything that is not one JSON value."""
    text = text.strip()
    try:
        scan = _json.make_scanner(_Defaults)  # type: ignore[arg-type]
    except (AttributeError, TypeError):  # The scanner is private, and a later Python may ask more of it.
        import json

        scan = json.JSONDecoder().raw_decode  # type: ignore[assignment]
    try:
        value, end = scan(text, 0)
    except Exception as error:  # Without `json` loaded, the scanner reports bad input with assorted types.
        raise ValueError("not JSON") from error
    if end != len(text):
        raise ValueError("not JSON")
    return value


def json_dumps(value: object) -> str:
    """One line of ASCII, which every console and pipe can carry."""
    if isinstance(value, str):
        return _json.encode_basestring_ascii(value)
    if isinstance(value, dict):
        return "{" + ",".join(f"{json_dumps(key)}:{json_dumps(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(json_dumps, value)) + "]"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, int | float):
        return repr(value)
    raise TypeError(f"{type(value).__name__} is not JSON")
