"""A throwaway home, project and environment, in which nothing of the real user's can be found."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

from sla import agents
from tests.support.terminal import Terminal

AGENTS = {each for name in agents.names() for each in agents.adapter(name).programs + agents.headless(name).programs}
# These reach the real user's schedule or account, whatever HOME says.
OUTSIDE = {"crontab", "launchctl", "systemctl", "systemd-run", "gh"}
HIDDEN = AGENTS | OUTSIDE | {"sla", "uv", "uvx", "pipx"}


def link_system_programs(folder):
    """Fill a folder with links to the system's programs, except those that a test must choose to have."""
    programs = {path.name: path for place in ("/bin", "/usr/bin") for path in Path(place).iterdir()}
    # Often installed elsewhere, by a version manager.
    programs |= {name: Path(found) for name in ("git", "node") if (found := shutil.which(name))}
    for name, path in programs.items():
        if name not in HIDDEN:
            (folder / name).symlink_to(path)
    return folder


class Sandbox:
    def __init__(self, root, system_bin):
        self.root = root
        # A space and an accent in both paths, so that every test also checks quoting and encoding.
        self.home = root / "zoé home"
        self.bin = root / "bin"
        self.tmp = root / "tmp"
        for folder in (self.home, self.bin, self.tmp):
            folder.mkdir()
        self.env = {
            "HOME": str(self.home),
            "TMPDIR": str(self.tmp),
            "PATH": f"{self.bin}{os.pathsep}{system_bin}",
            "LANG": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
            "TERM": "xterm-256color",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_AUTHOR_NAME": "Test User",
            "GIT_AUTHOR_EMAIL": "user@example.com",
            "GIT_COMMITTER_NAME": "Test User",
            "GIT_COMMITTER_EMAIL": "user@example.com",
        }
        # /etc/profile resets PATH in login shells, which is how some agents run commands.
        (self.home / ".profile").write_text(f"export PATH={shlex.quote(self.env['PATH'])}\n", encoding="utf-8")
        self.link(Path(sys.executable).with_name("sla"))
        self._terminals = []
        self.project = self.repo("café project")

    def link(self, program):
        """Put a program on the sandbox's PATH."""
        (self.bin / program.name).unlink(missing_ok=True)
        (self.bin / program.name).symlink_to(program)

    def repo(self, name):
        """A new git repository with one commit."""
        path = self.root / name
        path.mkdir(parents=True)
        (path / "README.md").write_text(f"# {name}\n", encoding="utf-8")
        self.git("init", "--quiet", "--initial-branch=main", cwd=path)
        self.git("add", "README.md", cwd=path)
        self.git("commit", "--quiet", "--message=Start", cwd=path)
        return path

    def environment(self, cwd, extra=None):
        """The variables for a process in `cwd`. A value of None in `extra` removes that variable."""
        merged = {**self.env, "PWD": cwd, **(extra or {})}
        return {name: str(value) for name, value in merged.items() if value is not None}

    def start(self, *argv, cwd=None, env=None, stdin=subprocess.PIPE):
        """Start a program with no controlling terminal, and do not wait for it."""
        cwd = cwd or self.project
        return subprocess.Popen(
            [str(word) for word in argv],
            cwd=cwd,
            env=self.environment(cwd, env),
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="surrogateescape",
            start_new_session=True,
        )

    def run(self, *argv, cwd=None, env=None, input=None, check=True, timeout=120):
        """Run a program to its end, by default in the project."""
        __tracebackhide__ = True
        process = self.start(*argv, cwd=cwd, env=env, stdin=subprocess.DEVNULL if input is None else subprocess.PIPE)
        with process:
            try:
                stdout, stderr = process.communicate(input, timeout)
            except subprocess.TimeoutExpired as late:
                _kill_group(process)
                so_far = [(stream or b"").decode(errors="replace") for stream in (late.stdout, late.stderr)]
                raise _failure(process, f"took over {timeout} s", *so_far) from None
            except BaseException:
                _kill_group(process)  # Ctrl-C does not reach another session.
                raise
        if check and process.returncode:
            raise _failure(process, f"exited with {process.returncode}", stdout, stderr)
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def sla(self, *args, **options):
        __tracebackhide__ = True
        return self.run("sla", *args, **options)

    def json(self, *args, **options):
        __tracebackhide__ = True
        return json.loads(self.sla(*args, "--json", **options).stdout)

    def git(self, *args, **options):
        __tracebackhide__ = True
        return self.run("git", *args, **options)

    def terminal(self, *argv, cwd=None, env=None):
        """Start a program at a terminal, as a person would."""
        cwd = cwd or self.project
        self._terminals.append(Terminal([str(word) for word in argv], cwd, self.environment(cwd, env)))
        return self._terminals[-1]

    def settle(self, timeout=30):
        """Wait for the detached processes of this sandbox. Returns whether they all ended; sees none without /proc."""
        deadline = time.monotonic() + timeout
        quiet = 0
        # Look twice: a process shows no environment in the instant in which it starts a program.
        while quiet < 2:
            if time.monotonic() > deadline:
                return False
            quiet = 0 if self.processes() else quiet + 1
            time.sleep(0.02)
        return True

    def close(self):
        for terminal in self._terminals:
            terminal.close()
        self.settle(timeout=5)

    def processes(self):
        """The ids of this sandbox's processes, detached ones included."""
        listed = os.listdir("/proc") if Path("/proc/self/ns/net").exists() else []
        return [pid for pid in map(int, filter(str.isdigit, listed)) if self.owns(pid)]

    def owns(self, pid):
        """Whether the process has this home and is in the tests' network namespace, which nothing here leaves."""
        try:
            if os.readlink(f"/proc/{pid}/ns/net") != os.readlink("/proc/self/ns/net"):
                return False
            return os.fsencode(f"HOME={self.home}") in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0")
        except OSError:
            return False


def _kill_group(process):
    try:
        os.killpg(process.pid, signal.SIGKILL)
    except ProcessLookupError:
        pass


def _failure(process, what, stdout, stderr):
    return AssertionError(f"`{shlex.join(process.args)}` {what}\n--- stdout\n{stdout}\n--- stderr\n{stderr}")
