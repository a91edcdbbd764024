"""The local copy of the sync remote: a bare repository of ciphertext, which may be deleted at any time.

Nothing is checked out or staged, so the user's filters, line endings, signing and templates never apply.
"""

import os
import shutil
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from sla.agents.calls import Output
from sla.core import git_process, programs
from sla.core.errors import SlaError
from sla.core.screen import clean
from sla.llm import process
from sla.runtime import files
from sla.runtime.paths import Profile
from sla.store.facts import shorten
from sla.sync import addresses, prune, settings
from sla.sync.errors import DamagedError, GitError, RejectedError, UnreachableError

BRANCH = "refs/heads/sla-sync"
MAX_BYTES = 1_000_000_000
_FETCHED, _MADE, _ACCEPTED = "refs/sla/fetched", "refs/sla/made", "refs/sla/accepted"
_NOBODY = {"GIT_COMMITTER_NAME": "sla", "GIT_COMMITTER_EMAIL": "sla@sla.invalid", "TZ": "UTC"}
_COMMIT = b"committer sla <sla@sla.invalid> 946684800 +0000\ndata 5\nsync\n"
_CONFIG = (
    f"core.hooksPath={os.devnull}",
    "core.logAllRefUpdates=false",
    "protocol.ext.allow=never",
    "push.gpgSign=false",
    "push.pushOption=",
    "push.followTags=false",
    "maintenance.auto=false",
    "gc.autoDetach=false",
)
# Inside a git hook these would point git at another repository.
_FOREIGN = """GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_OBJECT_DIRECTORY GIT_NAMESPACE GIT_QUARANTINE_PATH
    GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_SHALLOW_FILE GIT_GRAFT_FILE SLA_PASSPHRASE SLA_NEW_PASSPHRASE"""
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}


class Mirror:
    """Use it with the sync lock held. `seconds` is the deadline of each call to the remote."""

    def __init__(self, profile: Profile, remote: str, *, may_prompt: bool, seconds: float) -> None:
        self.remote, self._may_prompt, self._seconds = remote, may_prompt, seconds
        self._folder = settings.path(profile, "git")
        self._env = git_process.environment_without(*_FOREIGN.split())
        self._env |= {**_NOBODY, "GIT_DEFAULT_HASH": "sha1", **({} if may_prompt else _NO_PROMPTS)}
        try:
            programs.required("git")
        except FileNotFoundError as error:
            raise SlaError("Sync needs git, which is not on PATH. Install it.") from error
        files.make_folders(self._folder)
        for leftover in (path for path in files.below(self._folder) if path.endswith(".lock")):
            files.remove(leftover)
        if self._run("rev-parse", "--git-dir").code:
            self._start_afresh()

    def _start_afresh(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        files.make_folders(self._folder)
        self._local("init", "--quiet", "--bare", "--template=")

    def create_remote(self) -> None:
        """Makes a repository of a folder that is missing or empty."""
        if not os.path.isabs(self.remote):
            return
        if os.path.isfile(self.remote):
            raise SlaError(f"{self.remote} is a file. Give a folder, or the address of a git repository.")
        if not (inside := os.listdir(self.remote) if os.path.exists(self.remote) else []):
            if not os.path.isdir(parent := os.path.dirname(self.remote)):
                raise SlaError(f"There is no folder {parent}. Mount or create it, and try again.")
            files.make_folders(self.remote)
            self._local("init", "--quiet", "--bare", "--template=", folder=self.remote)
            self._local("symbolic-ref", "HEAD", BRANCH, folder=self.remote)
        elif not {".git", "HEAD"}.intersection(inside):
            raise SlaError(
                f"{self.remote} is neither empty nor a git repository, so nothing was written. "
                f"Run `sla sync setup` with a new folder, such as {os.path.join(self.remote, 'sla.git')}."
            )

    def fetch(self) -> tuple[str, bool]:
        """The remote's latest commit, if it has one, and whether it has branches that are not sla's."""
        listing = self._network("ls-remote", "--heads", "--", self.remote)
        if listing.code:
            raise self._unreachable(listing)
        heads = {ref: commit for commit, _, ref in (line.partition("\t") for line in listing.stdout.splitlines())}
        head = heads.pop(BRANCH, "")
        if head and head not in (self._resolve(_FETCHED), self._resolve(_MADE)):
            head = self._download()
        return head, bool(heads)

    def _download(self) -> str:
        arguments = (
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-recurse-submodules",
            "--",
            self.remote,
            f"+{BRANCH}:{_FETCHED}",
        )
        done = self._network(*arguments)
        if done.code and self.mend():
            done = self._network(*arguments)
        if done.code:
            raise SlaError(
                f"The sync remote answered, but git could not fetch from it: {_said(done)}. Try again. "
                "If its repository is corrupt, run `sla sync setup` with a new, empty one."
            )
        return self._resolve(_FETCHED)

    def mend(self) -> bool:
        """Empties a mirror that is corrupt, and returns whether it was."""
        if is_corrupt := bool(self._run("fsck", "--no-dangling").code):
            self._start_afresh()
        return is_corrupt

    def push(self, commit: str, *, replacing: str = "") -> None:
        """Without `replacing`, the remote's history only grows."""
        options = [f"--force-with-lease={BRANCH}:{replacing}"] if replacing else []
        if addresses.is_on_disk(self.remote):
            # The receiving git runs as the user too, and would run the hooks that are meant for their projects.
            options.append("--receive-pack=git -c core.hooksPath=hooks receive-pack")
        done = self._network(
            "push", "--quiet", "--recurse-submodules=no", *options, "--", self.remote, f"{commit}:{BRANCH}"
        )
        if done.code:
            raise RejectedError(
                f"The sync remote refused the push: {_said(done)}. Your changes are kept here and go out with the "
                f"next sync. Check that you may push to the branch sla-sync of {addresses.shown(self.remote)}."
            )

    @property
    def accepted(self) -> str:
        """The last commit that passed every check."""
        return self._resolve(_ACCEPTED)

    def accept(self, commit: str) -> None:
        if commit != self.accepted:
            self._local("update-ref", _ACCEPTED, commit)
            self._run("-c", "gc.auto=1000", "gc", "--auto", "--quiet")

    def roots(self, commit: str) -> list[str]:
        """Where its history begins. A history that was replaced begins elsewhere."""
        return self._local("rev-list", "--max-parents=0", commit).decode().split()

    def changed_in_history(self, commit: str) -> set[str]:
        """The files of the commit that its history did not begin with."""
        listings = [self._local("diff-tree", "-r", "-z", "--name-only", root, commit) for root in self.roots(commit)]
        return {os.fsdecode(path) for listing in listings for path in listing.split(b"\0")}

    def drop_other_history(self, commit: str, *, always: bool = False) -> None:
        """Deletes every object that this commit lacks, once for each history or else `always`."""
        note, roots = os.path.join(self._folder, "sla-pruned"), " ".join(self.roots(commit))
        if always or files.read_text(note) != roots:
            for ref in (_FETCHED, _MADE, _ACCEPTED):
                self._local("update-ref", ref, commit)
            self._local("-c", "gc.bigPackThreshold=0", "gc", "--quiet", "--force", "--prune=now")
            files.replace(note, roots.encode())

    def sweep_remote(self, commit: str) -> None:
        """Does the same for a remote that is a folder."""
        note, roots = os.path.join(self._folder, "sla-swept"), " ".join(self.roots(commit))
        if addresses.is_on_disk(self.remote) and files.read_text(note) != roots:
            git = partial(self._local, folder=prune.git_dir_of(self.remote))
            prune.sweep(git, BRANCH, _NOBODY["GIT_COMMITTER_EMAIL"])
            files.replace(note, roots.encode())

    def blobs(self, commit: str) -> dict[str, bytes]:
        """Every file of the commit, by its path."""
        rows = (row.partition(b"\t") for row in self._local("ls-tree", "-r", "-l", "-z", commit).split(b"\0"))
        found = {os.fsdecode(path): about.split() for about, _, path in rows if b" blob " in about}
        if not all(about[3].isdigit() for about in found.values()):
            raise SlaError(f"{self._folder} is corrupt. Delete it: it is only a copy of the remote.")
        if sum(int(about[3]) for about in found.values()) > MAX_BYTES:
            raise DamagedError(f"holds over {MAX_BYTES:,} bytes")
        return dict(zip(found, self._read([about[2] for about in found.values()]), strict=True))

    def blob(self, commit: str, path: str) -> bytes:
        """Empty if it is gone."""
        return self._run("cat-file", "blob", f"{commit}:{path}").stdout

    def _read(self, objects: list[bytes]) -> list[bytes]:
        stream = self._local("cat-file", "--batch", "--buffer", given=b"".join(each + b"\n" for each in objects))
        found, position = [], 0
        for _ in objects:
            start = stream.index(b"\n", position) + 1
            end = start + int(stream[position:start].split()[2])
            found.append(stream[start:end])
            position = end + 1
        return found

    def commit(self, parent: str, blobs: Mapping[str, bytes], *, is_whole: bool) -> str:
        """With `is_whole`, the commit holds these files and no others."""
        stream = [f"reset {_MADE}\ncommit {_MADE}\n".encode(), _COMMIT, f"from {parent}\n".encode() * bool(parent)]
        stream += [b"deleteall\n"] * is_whole
        stream += [b"M 100644 inline %s\ndata %d\n%s\n" % (path.encode(), len(b), b) for path, b in blobs.items()]
        self._local("fast-import", "--quiet", "--force", "--done", given=b"".join([*stream, b"done\n"]))
        return self._resolve(_MADE)

    def _resolve(self, ref: str) -> str:
        return self._run("rev-parse", "--quiet", "--verify", f"{ref}^{{commit}}").stdout.decode().strip()

    def _run(self, *arguments: str, given: bytes = b"", folder: str = "") -> git_process.Result:
        git_dir = f"--git-dir={folder or self._folder}"
        return git_process.run([git_dir, *arguments], self._env, settings=_CONFIG, stdin=given)

    def _local(self, *arguments: str, given: bytes = b"", folder: str = "") -> bytes:
        done = self._run(*arguments, given=given, folder=folder)
        if done.code:
            said = _said(Output("", done.stderr, done.code))
            raise GitError(
                f"git {arguments[0]} failed in {folder or self._folder}: {said}. Check the disk, and try again."
            )
        return done.stdout

    def _network(self, *arguments: str) -> Output:
        words = ["-C", self._folder, f"--git-dir={self._folder}", *arguments]
        if self._may_prompt:
            result = git_process.run(words, self._env, settings=_CONFIG, seconds=self._seconds, may_prompt=True)
            done = Output(result.stdout.decode(errors="replace"), result.stderr, result.code)
        else:
            # In a session of its own, ssh has no terminal to ask on.
            command = git_process.command(words, [*_CONFIG, "credential.interactive=false"])
            with process.supervised(Path(self._folder), self._seconds, []) as supervisor:
                done = supervisor.run(command, self._env)
        if done.code is None:
            raise self._unreachable(Output("", f"it took over {self._seconds:g} seconds", None))
        return done

    def _unreachable(self, done: Output) -> UnreachableError:
        return UnreachableError(
            f"Cannot reach the sync remote {addresses.shown(self.remote)}: {_said(done)}. Nothing is lost. If you are "
            "online, check that it is a git repository which `git ls-remote` can read without asking for a password."
        )


def _said(done: Output) -> str:
    """The remote chooses part of this text."""
    lines = [line.removeprefix("fatal: ").strip() for line in clean(addresses.shown(done.complaint)).splitlines()]
    reasons = [line.rstrip(".") for line in lines if line and not line.startswith(("hint:", "To "))]
    return shorten("; ".join(reasons[:2]), 300)
