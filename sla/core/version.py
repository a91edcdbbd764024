"""The version of the stored format, so that an older sla never writes into a newer store."""

import os

from sla.core import files, paths
from sla.core.errors import SlaError

FORMAT = 1


def check() -> None:
    found = files.read_text(paths.home("format")).strip()
    if found not in ("", str(FORMAT)):
        raise SlaError(f"{paths.home()} has format {found[:20]}, and this sla reads format {FORMAT}. Upgrade sla.")


def stamp() -> None:
    if not os.path.exists(paths.home("format")):
        os.chmod(paths.home(), 0o700)
        files.replace(paths.home("format"), f"{FORMAT}\n".encode(), durable=True, tag="format")
