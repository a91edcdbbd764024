"""Whether one simple command is the one that a guard names."""

from __future__ import annotations

from sla.guards import shell
from sla.guards.programs import name_of
from sla.guards.shellwords import UNKNOWN, Unparsable

# Only a program knows whether the word after an option is its value. These tables settle the common cases.
_VALUED = {
    "git": "-C -c --git-dir --work-tree --namespace --config-env",
    "npm": "-C -w --prefix --workspace",
    "pnpm": "-C -F --dir --filter",
    "docker": "-H -c -l -f -p --host --context --config --log-level --tlscacert --tlscert --tlskey --builder --file "
    "--project-name --project-directory --profile --env-file --ansi --parallel --progress",
    "pip": "--python --log --log-file --proxy --retries --resume-retries --timeout --default-timeout --exists-action "
    "--trusted-host --cert --client-cert --cache-dir --use-feature --use-deprecated --keyring-provider",
    "kubectl": "-n -s --namespace --context",
    "make": "-C -f",
}
_VALUED["pip3"] = _VALUED["pip"]
# For these the table is complete, so any other option stands alone.
_KNOWN = ("git", "docker", "pip", "pip3")
_SWITCHES = (
    *("-q", "-v", "-g", "-y", "-s", "--quiet", "--verbose", "--global", "--yes", "--silent"),
    *("--debug", "--dry-run", "--force", "--json", "--offline", "--isolated", "--recursive"),
)
_VERBS = ("--help", "--version", "help", "run", "exec", "show", "view", "search")
# The letters after which the rest of the word is a value, as in `-mfix` and `-i.bak`.
_ATTACHED = {"git": "m", "sed": "iefl"}
# For each: its options that name what it runs, and the others that take a value.
_INTERPRETERS = {
    **dict.fromkeys(("python", "pypy", "py"), ("-m -c", "-W -X --check-hash-based-pycs")),
    **dict.fromkeys(("bash", "sh", "zsh", "dash"), ("", "-o -O --rcfile --init-file")),
    "node": ("", "-e -p -r -C --eval --print --require --import --loader --conditions --env-file --input-type"),
    "perl": ("", "-e -E -I -M -m"),
    "php": ("-f", "-r -c -d -S -t"),
    "ruby": ("", "-e -r -I -C -E"),
}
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
        except (Unparsable, RecursionError):
            return []
        words = found[0].words if len(found) == 1 and not (found[0].outputs or found[0].inputs) else []
    return [] if any(UNKNOWN in word for word in words) else words


def matches(pattern: list[str], words: list[str]) -> bool:
    if not (pattern and words and name_of(pattern[0]) == name_of(words[0])):
        return False
    program, wanted, given = name_of(pattern[0]), pattern[1:], words[1:]
    if interpreter := _INTERPRETERS.get(program.rstrip("0123456789.")):
        return _interprets(wanted, given, *(each.split() for each in interpreter))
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


def _interprets(wanted: list[str], given: list[str], final: list[str], valued: list[str]) -> bool:
    """The interpreter's own options end at its script or module, which is then matched as a program."""
    wanted_options, wanted_rest = _own_options(wanted, final, valued)
    options, rest = _own_options(given, final, valued)
    if not wanted_options <= options:
        return False
    if not wanted_rest:
        return True
    is_same_kind = options.intersection(final) == wanted_options.intersection(final)
    return bool(rest) and is_same_kind and _plain(wanted_rest[0]) == _plain(rest[0]) and matches(wanted_rest, rest)


def _own_options(words: list[str], final: list[str], valued: list[str]) -> tuple[set[str], list[str]]:
    """An option with a value is there both alone and as `name=value`. The rest starts with what is run."""
    options: set[str] = set()
    at = 0
    while at < len(words) and _is_option(words[at]):
        word, at = words[at], at + 1
        if word == "--":
            break
        name, _, value = word.partition("=")
        if word[1] != "-":
            end = next((n for n in range(1, len(word)) if f"-{word[n]}" in final + valued), len(word) - 1)
            options.update(f"-{letter}" for letter in word[1:end])
            name, value = f"-{word[end]}", word[end + 1 :]
        options.add(name)
        if name in final:
            return options, [value] * bool(value) + words[at:]
        if name in valued and not value:
            value, at = "".join(words[at : at + 1]), at + 1
        options.update([f"{name}={value}"] * bool(value))
    return options, words[at:]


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
        elif word in _VERBS or not (word.startswith(("-", "+")) or _may_take_value(program, previous)):
            return None
        previous = word
    return None


def _may_take_value(program: str, word: str) -> bool:
    is_switch = word in _SWITCHES or word.startswith("--no-") or "=" in word or word == "--"
    return program not in _KNOWN and _is_option(word) and not is_switch and (word[1] == "-" or len(word) == 2)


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
            options += _letters(program, word)
        else:
            name, has_value, value = word.partition("=")
            options += [name, *(_letters(program, word) if word[1] != "-" and program not in _UNCLUSTERED else ())]
            operands += [value] * bool(has_value)
    return options, operands


def _letters(program: str, word: str) -> list[str]:
    """The options in a cluster. Where an unknown one has a value attached, only the first letter is sure to be one."""
    options: list[str] = []
    for letter in word[1:]:
        if not letter.isalpha():
            return options[:1]
        options.append(f"-{letter}")
        if letter in _ATTACHED.get(program, ""):
            break
    return options
