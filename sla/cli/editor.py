"""The user's own editor."""

import os
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from sla.cli.common import has_terminal
from sla.core import programs
from sla.core.errors import SlaError
from sla.runtime import files, ids
from sla.runtime.paths import Profile


@contextmanager
def edited(profile: Profile, content: bytes, name: str, path: str) -> Iterator[bytes]:
    """What the user makes of the content. If the block refuses that, it is kept. `path` can be edited instead.

    The editor works on a copy. Hold no lock meanwhile, so that agents go on saving.
    """
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not (editor or has_terminal()):
        raise SlaError(f"There is no terminal to edit in. Set EDITOR, or change {path} directly.")
    draft = profile.working_path("drafts", f"{ids.new_id()}-{os.path.basename(name)}")
    files.make_folders(os.path.dirname(draft))
    files.replace(draft, content)
    status = subprocess.run(_command(editor, draft), shell=True).returncode
    result = files.read(draft) or b""
    try:
        if status:
            raise SlaError(f"The editor exited with {status}, so nothing was changed. Check EDITOR.")
        yield result
    except SlaError as error:
        if result != content:
            raise SlaError(f"{error} Your version is kept in {draft}.") from error
        files.remove(draft)
        raise
    files.remove(draft)


def _command(editor: str | None, draft: str) -> str:
    if os.name == "nt":
        return f'{editor or "notepad"} "{draft}"'
    usual = next(filter(None, map(programs.find, ("sensible-editor", "vim", "nano", "vi"))), "vi")
    return f"{editor or shlex.quote(usual)} {shlex.quote(draft)}"
