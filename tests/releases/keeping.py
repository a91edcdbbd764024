"""A whole sandbox in one JSON file, which unpacks below any folder.

One file, since git would not keep the modes, times, links, repositories and `.gitignore` files of a folder as they are.
"""

import base64
import json
import os
import re
import shlex
import shutil
import stat
import sys
from pathlib import Path

from tests.support.product import tree, write
from tests.support.tools import REPO

ROOT, DASHED_ROOT = "@ROOT@", "@DASHED-ROOT@"
REMOTE, PASSPHRASE = "memory.git", {"SLA_PASSPHRASE": "four words that nobody guesses"}
# The sandbox's own folders, what is rebuilt, and git's samples.
LEFT_OUT = re.compile(r"(bin|tmp|reviewer|program)(/|$)|.*/(cache/[^/]*\.sqlite[^/]*|[^/]*\.sample)$")
# Stands where the recorded launcher looks for Python, and points it to the package under test.
PYTHON = f"""#!/bin/sh
for word; do
    shift
    [ "$word" != "${{0%/*}}/lib" ] || word={shlex.quote(str(REPO))}
    set -- "$@" "$word"
done
exec {shlex.quote(sys.executable)} "$@"
"""


def _dashed(path):
    """As Claude Code names a project's folder."""
    return re.sub("[^A-Za-z0-9]", "-", str(path))


def portable(box, value):
    """The program gets a place below the root too, where `unpack` puts the one under test."""
    text = json.dumps(value)
    system_bin = box.env["PATH"].split(os.pathsep)[1]
    locations = {sys.executable: f"{ROOT}/program/python", str(REPO): f"{ROOT}/program/lib", system_bin: "/usr/bin"}
    for old, new in {**locations, str(box.root): ROOT, _dashed(box.root): DASHED_ROOT}.items():
        text = text.replace(old, new)
    return json.loads(text)


def pack(box):
    packed = {}
    for path in sorted(box.root.rglob("*")):
        name, status = path.relative_to(box.root).as_posix(), path.lstat()
        if LEFT_OUT.match(name):
            continue
        packed[name] = entry = {"mode": f"{stat.S_IMODE(status.st_mode):o}", "time": status.st_mtime_ns}
        if path.is_symlink():
            entry["link"] = os.readlink(path)
        elif path.is_file():
            data = path.read_bytes()
            try:
                entry["text"] = data.decode()
            except UnicodeDecodeError:
                assert os.fsencode(box.root) not in data, f"{name} holds a path that cannot be made portable"
                entry["base64"] = base64.b64encode(data).decode()
    return packed


def outside_the_store(box):
    return sorted(name for name in tree(box.root) if not LEFT_OUT.match(name))


def unpack(box, file):
    """Puts a recorded release in place of the sandbox's home and project, and returns the record."""
    text = Path(file).read_text(encoding="utf-8")
    release = json.loads(text.replace(ROOT, str(box.root)).replace(DASHED_ROOT, _dashed(box.root)))
    shutil.rmtree(box.home)
    shutil.rmtree(box.project)
    write(box.root / "program/python", PYTHON).chmod(0o755)
    for name, entry in release["files"].items():
        if "link" in entry:
            (box.root / name).symlink_to(entry["link"])
        elif "text" in entry or "base64" in entry:
            write(box.root / name, entry["text"] if "text" in entry else base64.b64decode(entry["base64"]))
        else:
            (box.root / name).mkdir()
    for name, entry in release["files"].items():
        if "link" not in entry:
            (box.root / name).chmod(int(entry["mode"], 8))
            os.utime(box.root / name, ns=(entry["time"], entry["time"]))
    return release
