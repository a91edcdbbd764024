"""A bounded log of what went wrong where nobody was watching. `sla doctor` reads it."""

import os
import time

from sla.core import files, ids, paths

MAX_BYTES = 64_000


def path() -> str:
    return paths.home("logs", "faults.log")


def record(source: str, error: BaseException | str) -> None:
    from sla.core.redact import redact

    message = error if isinstance(error, str) else f"{type(error).__name__}: {error}"
    line = f"{ids.timestamp()} {source}: {' '.join(redact(message[:2000]).split())[:400]}\n"
    try:
        if not os.path.isdir(paths.home()):
            return
        files.make_folders(os.path.dirname(path()))
        if os.path.exists(path()) and os.path.getsize(path()) > MAX_BYTES:
            os.replace(path(), path() + ".old")
        files.append(path(), line.encode("utf-8", "replace"))
    except OSError:
        pass


def recent(seconds: int = 86_400) -> list[str]:
    since = ids.timestamp(time.time() - seconds)
    lines = (files.read_text(path() + ".old") + files.read_text(path())).splitlines()
    return [line for line in lines if line >= since]
