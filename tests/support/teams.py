"""Two people with a home each, and clones of one bare repository."""

from tests.support.product import init
from tests.support.sandbox import Sandbox


def commit(box, message="Share", **options):
    box.git("add", "--all", **options)
    box.git("commit", "--quiet", "--message", message, **options)


def push(box):
    commit(box)
    box.git("push", "--quiet", "origin", "main")


def pull(box):
    box.git("pull", "--quiet", "--ff-only", "origin", "main")


def changed(box):
    return box.git("status", "--porcelain", "--untracked-files=all").stdout.splitlines()


def host(box):
    """Gives the project a remote."""
    remote = box.root / "host.git"
    box.git("clone", "--quiet", "--bare", box.project, remote)
    box.git("remote", "add", "origin", remote)
    return remote


def teammate(root, system_bin, remote):
    """Someone whose project is a fresh clone, and who has not run sla yet."""
    box = Sandbox(root, system_bin)
    box.project = root / "the clone"
    box.git("clone", "--quiet", remote, box.project, cwd=root)
    return box


def joined(box):
    pull(box)
    return init(box).stdout
