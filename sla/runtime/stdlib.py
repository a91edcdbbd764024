"""The private modules of Python that the hook uses, because their public ones take too long to import.

Each has the public module as its fallback, so a Python that drops or changes one only makes sla slower.
"""

from __future__ import annotations

try:
    from _blake2 import blake2b
except ImportError:
    from hashlib import blake2b  # type: ignore[assignment,unused-ignore]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from sqlite3 import Connection
    from threading import Lock
    from typing import Any


def hash_bytes(data: bytes, length: int) -> bytes:
    return blake2b(data, digest_size=length).digest()


def connect_sqlite(path: str, timeout: float) -> Connection:
    try:
        from _sqlite3 import connect
    except ImportError:
        from sqlite3 import connect
    return connect(path, timeout=timeout, isolation_level=None)


def new_lock() -> Lock:
    try:
        from _thread import allocate_lock
    except ImportError:
        import threading

        return threading.Lock()
    return allocate_lock()


def start_thread(function: Callable[[], None]) -> None:
    """Run the function in a thread that does not keep the process alive."""
    try:
        from _thread import start_new_thread
    except ImportError:
        import threading

        threading.Thread(target=function, daemon=True).start()
    else:
        start_new_thread(function, ())


class _ScannerSettings:
    strict = True
    object_hook = object_pairs_hook = array_hook = None
    parse_int = int
    parse_float = parse_constant = float


def _json_scanner() -> Callable[[str, int], tuple[Any, int]]:
    try:
        from _json import make_scanner

        return make_scanner(_ScannerSettings)  # type: ignore[arg-type]
    except (ImportError, AttributeError, TypeError):
        import json

        return json.JSONDecoder().raw_decode


def _json_quoter() -> Callable[[str], str]:
    try:
        from _json import encode_basestring_ascii
    except ImportError:
        import json

        return json.dumps
    return encode_basestring_ascii


_scan = _json_scanner()
_quote = _json_quoter()


def json_loads(text: str) -> Any:
    """Raises ValueError for anything that is not one JSON value."""
    text = text.strip()
    try:
        value, end = _scan(text, 0)
    except Exception as error:  # Without `json` loaded, the scanner reports bad input with assorted types.
        raise ValueError("not JSON") from error
    if end != len(text):
        raise ValueError("not JSON")
    return value


def json_dumps(value: object) -> str:
    """One line of ASCII, which every console and pipe can carry."""
    if isinstance(value, str):
        return _quote(value)
    if isinstance(value, dict):
        return "{" + ",".join(f"{json_dumps(key)}:{json_dumps(item)}" for key, item in value.items()) + "}"
    if isinstance(value, (list, tuple)):
        return "[" + ",".join(map(json_dumps, value)) + "]"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, (int, float)):
        return repr(value)
    raise TypeError(f"{type(value).__name__} is not JSON")
