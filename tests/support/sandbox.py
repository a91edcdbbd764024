"""A throwaway home, project and environment, in which nothing of the real user's can be found."""

import json
import os
import shlex
import shutil
import subprocess
import time
from pathlib import Path

from sla import agents
from tests.support import forking
from tests.support.terminal import Terminal

AGENTS = {each for name in agents.names() for each in agents.adapter(name).programs + agents.headless(name).programs}
# These reach the real user's schedule or account, whatever HOME says.
OUTSIDE = {"crontab", "launchctl", "systemctl", "systemd-run", "gh"}
HIDDEN = AGENTS | OUTSIDE | {"sla", "uv", "uvx", "pipx"}


def link_system_programs(folder):
    """Fill a folder with links to the system's programs, except those that a test must choose to have."""
    programs = {path.name: path for location in ("/bin", "/usr/bin") for path in Path(location).iterdir()}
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
            "LANG": forking.LOCALE,
            "TERM": "xterm-256color",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_AUTHOR_NAME": "Test User",
            "GIT_AUTHOR_EMAIL": "user@example.com",
            "GIT_COMMITTER_NAME": "Test User",
            "GIT_COMMITTER_EMAIL": "user@example.com",
        }
        # /etc/profile resets PATH in login shells, which is how some agents run commands.
        (self.home / ".profile").write_text(f"export PATH={shlex.quote(self.env['PATH'])}\n", encoding="utf-8")
        self.link(forking.PROGRAM)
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
                forking.kill_group(process.pid)
                so_far = [(stream or b"").decode(errors="replace") for stream in (late.stdout, late.stderr)]
                raise _failure(process.args, f"took over {timeout} s", *so_far) from None
            except BaseException:
                forking.kill_group(process.pid)  # Ctrl-C does not reach another session.
                raise
        return _checked(subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr), check)

    def sla(self, *args, cwd=None, env=None, input=None, check=True, timeout=120, fault=None):
        """Run sla in a fork. Where starting the process is the subject of a test, use `run("sla", ...)`.

        `fault` is "kill" or "fail", and the number of the change to the file system at which that happens.
        """
        __tracebackhide__ = True
        cwd = cwd or self.project
        variables = self.environment(cwd, env)
        program = shutil.which("sla", path=variables.get("PATH", ""))
        # A test may have installed an sla of its own.
        if not (program and os.path.samefile(program, forking.PROGRAM) and forking.can_fork(variables)):
            assert not fault
            return self.run("sla", *args, cwd=cwd, env=env, input=input, check=check, timeout=timeout)
        argv = [program, *map(str, args)]
        try:
            done = forking.server().run(argv, cwd=cwd, env=variables, input=input, timeout=timeout, fault=fault)
        except subprocess.TimeoutExpired as late:
            raise _failure(argv, f"took over {timeout} s", late.stdout, late.stderr) from None
        return _checked(done, check)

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
            variables = Path(f"/proc/{pid}/environ").read_bytes().split(b"\0")
        except OSError:
            return False
        # A fork shows its server's variables until it starts a program.
        server = forking.server()
        is_fork = os.fsencode(f"HOME={server.home}") in variables and pid != server.process.pid
        return is_fork or os.fsencode(f"HOME={self.home}") in variables


def _checked(done, check):
    __tracebackhide__ = True
    if check and done.returncode:
        raise _failure(done.args, f"exited with {done.returncode}", done.stdout, done.stderr)
    return done


def _failure(argv, what, stdout, stderr):
    return AssertionError(f"`{shlex.join(argv)}` {what}\n--- stdout\n{stdout}\n--- stderr\n{stderr}")
