"""Reads and compresses the monthly files that `sla.runtime.activity` appends to."""

import gzip
import json
import os
import time
import zlib
from collections.abc import Iterator
from typing import Any

from sla.core.transaction import Transaction
from sla.runtime import activity, files
from sla.runtime.paths import Profile


def compress(txn: Transaction, profile: Profile) -> None:
    """Compress this machine's files of past months."""
    # An hour's grace, for a hook that began as the month ended.
    current = os.path.basename(activity.log_at(profile, time.time() - 3_600))
    for name in files.names(activity.folder(profile), ".jsonl"):
        if name < current and name.rsplit("-", 2)[0] == current.rsplit("-", 2)[0]:
            path = os.path.join(activity.folder(profile), name)
            packed = (files.read(f"{path}.gz") or b"") + gzip.compress(files.read(path) or b"")
            files.replace(f"{path}.gz", packed, durable=True, tag="activity")
            files.remove(path)


def read(profile: Profile, unreadable: list[str]) -> Iterator[dict[str, Any]]:
    """Every machine's records, in no order. The paths of damaged files are added to `unreadable`."""
    # A kill during `compress` leaves a month in both forms.
    for month in sorted({name.removesuffix(".gz") for name in files.names(activity.folder(profile))}):
        path = os.path.join(activity.folder(profile), month)
        data = files.read(path) or b""
        try:
            data += b"\n" + gzip.decompress(files.read(f"{path}.gz") or b"")
        except (OSError, EOFError, zlib.error):
            unreadable.append(f"{path}.gz")
        for line in dict.fromkeys(data.decode("utf-8", "replace").splitlines()):
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                continue
            if isinstance(record, dict) and record.get("v") == activity.VERSION:
                yield record
