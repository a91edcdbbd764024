"""Whether one simple command is the one that a guard names."""

from __future__ import annotations

from sla.guards import shell
from sla.guards.programs import name_of

# Only a program knows whether the word after an option is its value. These tables settle the common cases.
_VALUED = {
    "git": "-C -c --git-dir --work-tree --namespace --config-env",
    "npm": "-C -w --prefix --workspace",
    "pnpm": "-C -F --dir --filter",
    "docker": "-H -c -f -p --host --context --file --project-name",
    "kubectl": "-n -s --namespace --context",
    "make": "-C -f",
}
_SWITCHES = (
    "-q",
    "-v",
    "-g",
    "-y",
    "-s",
    "--quiet",
    "--verbose",
    "--global",
    "--yes",
    "--silent",
    "--help",
    "--version",
)
_VERBS = ("help", "run", "exec")
_MESSAGES = ("-m", "-am", "--message", "--grep", "--title", "--body")
# Programs with no subcommand, and those whose subcommands have their own.
_FLAT = ("rm", "cp", "mv", "cat", "chmod", "chown", "touch", "kill", "pkill", "killall", "curl", "wget", "make", "tee")
_NESTED = ("docker", "podman", "gh", "aws", "gcloud", "az")
_GROUPS = ("run", "stash", "remote", "submodule", "worktree", "compose", "pip", "state", "mod", "cache", "config")
# Their long options have one dash.
_UNCLUSTERED = ("find", "go", "java", "terraform", "gcc", "clang", "ffmpeg", "openssl")
_PLAIN = str.maketrans("", "", " -_./:")


def pattern_of(text: str) -> list[str]:
    """The words of a guard's command, or none if it is anything but one plain command."""
    words = text.split()
    if not text.translate(_PLAIN).isalnum():
        try:
            found = shell.parse(text)
        except (shell.Unparsable, RecursionError):
            return []
        words = found[0].words if len(found) == 1 and not (found[0].outputs or found[0].inputs) else []
    return [] if any(shell.UNKNOWN in word for word in words) else words


def matches(pattern: list[str], words: list[str]) -> bool:
    if not (pattern and words and name_of(pattern[0]) == name_of(words[0])):
        return False
    program, wanted, given = name_of(pattern[0]), pattern[1:], words[1:]
    passed: list[str] = []
    for subcommand in _subcommands(program, wanted):
        at = _position(program, subcommand, given)
        if at is None:
            return False
        passed, given, wanted = passed + given[:at], given[at + 1 :], wanted[1:]
    options, operands = _sorted(program, given)
    options += _sorted(program, passed)[0]
    wanted_options, wanted_operands = _sorted(program, wanted)
    remaining = map(_plain, operands)
    return set(wanted_options) <= set(options) and all(_plain(operand) in remaining for operand in wanted_operands)


def _is_option(word: str) -> bool:
    return word.startswith("-") and len(word) > 1


def _plain(operand: str) -> str:
    return operand.removeprefix("./").rstrip("/") or operand[:1]


def _subcommands(program: str, wanted: list[str]) -> list[str]:
    if program in _FLAT or not wanted or _is_option(wanted[0]):
        return []
    is_nested = len(wanted) > 1 and not _is_option(wanted[1]) and (program in _NESTED or wanted[0] in _GROUPS)
    return wanted[: 1 + is_nested]


def _position(program: str, subcommand: str, given: list[str]) -> int | None:
    """Where the subcommand is, if only options and their values come before it."""
    valued, previous = _VALUED.get(program, "").split(), ""
    for at, word in enumerate(given):
        if previous in valued:
            word = ""
        elif _plain(word) == _plain(subcommand):
            return at
        elif not word.startswith(("-", "+")) and (word in _VERBS or not _may_take_value(program, previous)):
            return None
        previous = word
    return None


def _may_take_value(program: str, word: str) -> bool:
    is_switch = word in _SWITCHES or word.startswith("--no-") or "=" in word or word == "--"
    return program != "git" and _is_option(word) and not is_switch and (word[1] == "-" or len(word) == 2)


def _sorted(program: str, words: list[str]) -> tuple[list[str], list[str]]:
    """The options, with `-rf` as `-r` and `-f`, and the operands, with the value of `--name=value` among them."""
    options: list[str] = []
    operands: list[str] = []
    for at, word in enumerate(words):
        if word == "--":
            return [*options, word], operands + words[at + 1 :]
        is_message = at and words[at - 1] in _MESSAGES
        if is_message or not _is_option(word) or " " in word.partition("=")[0]:
            operands.append(word)
        elif word[1] != "-" and program not in _UNCLUSTERED and word[1:].isalpha():
            # To git, what follows `-m` is the message.
            letters = "".join(word[1:].partition("m")[:2]) if program == "git" else word[1:]
            options += [f"-{letter}" for letter in letters]
        else:
            name, has_value, value = word.partition("=")
            options.append(name)
            operands += [value] * bool(has_value)
    return options, operands
