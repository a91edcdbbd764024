"""Whether one simple command is the one that a guard names."""

from __future__ import annotations

import os

from sla.runtime import options, shell
from sla.runtime.options import Arguments, is_option, plain
from sla.runtime.programs import WRAPPERS, name_of
from sla.runtime.shellwords import UNKNOWN, Unparsable

# The options that take a value when they come before the next subcommand.
_LEADING = {
    "git": "-C -c --git-dir --work-tree --namespace --config-env",
    "docker": "-H -c -l --host --context --config --log-level --tlscacert --tlscert --tlskey",
    "docker compose": "-f -p --file --project-name --project-directory --profile --env-file --ansi --parallel "
    "--progress",
    "pip": "--python --log --log-file --proxy --retries --resume-retries --timeout --default-timeout --exists-action "
    "--trusted-host --cert --client-cert --cache-dir --use-feature --use-deprecated --keyring-provider",
}
_LEADING["pip3"] = _LEADING["pip"]
_SWITCHES = (
    *("-q", "-v", "-g", "-y", "-s", "--quiet", "--verbose", "--global", "--yes", "--silent"),
    *("--debug", "--dry-run", "--force", "--json", "--offline", "--isolated", "--recursive", "--rm", "--detach"),
)
_VERBS = ("--help", "--version", "help", "run", "exec", "show", "view", "search")
# For each: its options that name what it runs, and the others that take a value.
_INTERPRETERS = {
    **dict.fromkeys(("python", "pypy", "py"), ("-m -c", "-W -X --check-hash-based-pycs")),
    **dict.fromkeys(("bash", "sh", "zsh", "dash"), ("", "-o -O --rcfile --init-file")),
    "node": ("", "-e -p -r -C --eval --print --require --import --loader --conditions --env-file --input-type"),
    "perl": ("", "-e -E -I -M -m"),
    "php": ("-f", "-r -c -d -S -t"),
    "ruby": ("", "-e -r -I -C -E"),
}
# Programs with no subcommand, and those whose subcommands have their own.
_FLAT = ("rm", "cp", "mv", "cat", "chmod", "chown", "touch", "kill", "pkill", "killall", "curl", "wget", "make", "tee")
_NESTED = ("gh", "aws", "gcloud", "az")
_GROUPS = (
    *("run", "stash", "remote", "submodule", "worktree", "compose", "pip", "state", "mod", "cache", "config"),
    *("container", "image", "volume", "network", "system", "builder", "buildx", "context", "service", "stack"),
)
# These hand their later arguments to another program.
_RUNNERS = (
    *(*WRAPPERS, "npx", "bunx", "uvx", "uv run", "poetry run", "pipx run", "bundle exec", "pnpm exec", "pnpm dlx"),
    *("docker run", "docker exec", "docker compose run", "docker compose exec", "podman run", "podman exec"),
)
# These run other programs too, but their own options may follow an operand.
_MIXED_RUNNERS = ("ssh", "find")
# npm runs a script whether or not it is given `--dry-run`.
_NO_DRY_RUN = ("npm run", "npm test", "npm start", "npm exec")
# `-h` is often a host or a format. In these it asks for help: anywhere, or only where no value can follow it.
_HELP_ANYWHERE = ("git", "npm", "pip", "pip3", "cargo", "kubectl", "helm", "make", "terraform", "pytest")
_HELP_IF_LAST = (
    *("git grep", "git ls-remote", "pnpm", "yarn", "bun", "npx", "uv", "poetry", "docker", "podman", "gh", "go"),
    *("python", "node", "curl", "wget", "sudo"),
)
# The short option that, with no other argument, only prints the version.
_VERSION = {
    **dict.fromkeys(("git", "npm", "npx", "pnpm", "yarn", "bun", "node", "docker", "make", "terraform"), "-v"),
    **dict.fromkeys(("python", "pip", "cargo", "uv", "poetry", "psql", "mysql", "curl", "ssh", "sudo"), "-V"),
}
_CREATING = ("-b", "-B", "-c", "-C", "--create", "--force-create", "--orphan")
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


def matches(pattern: list[str], words: list[str], folder: str = "") -> bool:
    """`folder` is where the command runs."""
    if not (pattern and words and name_of(pattern[0]) == name_of(words[0])):
        return False
    program, wanted, given = name_of(pattern[0]), pattern[1:], words[1:]
    family = program.rstrip("0123456789.")
    if not wanted and _only_asks(family, given):
        return False
    if interpreter := _INTERPRETERS.get(family):
        return _interprets(wanted, given, *(each.split() for each in interpreter))
    command, leading = [program], []
    for subcommand in _subcommands(program, wanted):
        at = position_of(command, subcommand, given)
        if at is None:
            return False
        leading += leading_arguments(command, given[:at]).options
        command.append(options.synonyms_in(command).get(subcommand, subcommand))
        given, wanted = given[at + 1 :], wanted[1:]
    guard, call = Arguments(command, wanted), Arguments(command, given)
    targets = _targets(command, guard, call, folder)
    for option in leading:
        option.position = 0
    call.options = leading + call.options
    if does_nothing(command, call, guard):
        return False
    return _has_options(command, guard, call) and _has_operands(guard, call, targets)


def _only_asks(program: str, given: list[str]) -> bool:
    """Whether these are all the arguments of a request for the program's version or help."""
    has_help = program in _HELP_ANYWHERE or program in _HELP_IF_LAST
    if given == ["-h"] or (given[:1] == ["help"] and program not in (*_FLAT, *_INTERPRETERS)):
        return has_help
    return given == [_VERSION.get(program)]


def leading_arguments(command: list[str], words: list[str]) -> Arguments:
    """Of the words between `command` and its next subcommand."""
    return Arguments(command, words, _LEADING.get(" ".join(command), "").split())


def does_nothing(command: list[str], call: Arguments, guard: Arguments | None = None) -> bool:
    """Whether an option that the guard does not name makes this a request for help, a version or a dry run."""
    synonyms = options.synonyms_in(command)
    keys = options.keys_of([*command, *(synonyms.get(word, word) for word in call.operands[:2])])
    own = call.options
    for length, key in enumerate(keys, 1):
        if key in _RUNNERS or key in _MIXED_RUNNERS:
            # Past the operands that the guard names, the options are those of a program that does run.
            named = max(length - len(command), 0) + len(guard.operands if guard else ())
            own = [option for option in own if option.position <= named]
    for option in own:
        if guard and guard.named(option.name):
            continue
        has_no_value = option.value is None and option.next_operand is None
        if option.name == "--help" or (option.name == "--version" and has_no_value):
            return True
        if option.name == "-h" and option.is_whole_word and option.value is None:
            is_ambiguous = any(key in _HELP_IF_LAST for key in keys)
            if (is_ambiguous and has_no_value) or (not is_ambiguous and command[0] in _HELP_ANYWHERE):
                return True
        if option.name == "--dry-run" and not any(key in _NO_DRY_RUN for key in keys):
            last = call.named("--dry-run", "--no-dry-run")[-1]
            if last is option and not any(map(option.may_have, ("false", "none", "no", "0", UNKNOWN))):
                return True
    return False


def _has_options(command: list[str], guard: Arguments, call: Arguments) -> bool:
    own = call.options
    if " ".join(command) in _RUNNERS and not guard.operands:
        # `sudo sed -i` is not `sudo -i`.
        started = next((n for n in range(len(call.operands)) if not call.before(n)), len(call.operands))
        own = [option for option in own if option.position <= started]
    for wanted in guard.options:
        found = [option for option in own if option.name == wanted.name]
        if wanted.value is not None:
            found = [option for option in found if option.may_have(wanted.value)]
        if not found:
            return False
    if guard.dashes is None or call.dashes is not None:
        return True
    # `git checkout .` is `git checkout -- .`, since the dashes only make sure that a word is read as a file.
    after = guard.operands[guard.dashes :]
    return bool(after) and all("." in word for word in after)


def _has_operands(guard: Arguments, call: Arguments, targets: list[str]) -> bool:
    """The guard's operands must be among the targets, in their order."""
    remaining = map(plain, targets)
    for position, operand in enumerate(guard.operands):
        option = guard.before(position)
        # `--env prod` is also written `--env=prod`.
        if option and any(each.may_have(operand) for each in call.named(option.name)):
            continue
        if plain(operand) not in remaining:
            return False
    return True


def _targets(command: list[str], guard: Arguments, call: Arguments, folder: str) -> list[str]:
    """The operands that the command acts on. In git, a branch may also be only where something is taken from."""
    name = " ".join(command)
    if name == "git push" and not any(":" in word or "+" in word for word in guard.operands):
        # `HEAD:main`, `+main` and `refs/heads/main` push to main.
        pushed = [word.rpartition(":")[2].removeprefix("+") for word in call.operands[1:]]
        if not any(word.startswith("refs/") for word in guard.operands):
            pushed = [word.removeprefix("refs/heads/") for word in pushed]
        return call.operands[:1] + pushed
    if name in ("git checkout", "git switch") and call.named(*_CREATING) and not guard.named(*_CREATING):
        return [call.value_of(*_CREATING) or ""]
    is_plain_guard = len(guard.operands) == 1 and guard.dashes is None
    if name not in ("git checkout", "git reset", "git diff", "git log", "git show") or not is_plain_guard:
        return call.operands
    restores = name in ("git checkout", "git reset")
    if call.dashes is not None:
        revisions = call.operands[: call.dashes]
        files = call.operands[call.dashes :]
        if restores and files:
            revisions = []
        return revisions + [word for word in files if _is_file(word, folder)]
    if restores and call.named("--patch", "--pathspec-from-file"):
        return [word for word in call.operands if _is_file(word, folder)]
    known = [word for word in call.operands if not word.startswith(UNKNOWN)]
    if restores and len(known) > 1 and not _exists(folder, known[0]):
        return known[1:]
    return call.operands


def _is_file(word: str, folder: str) -> bool:
    """Whether a guard that names this word may mean a file, and not a branch."""
    return "." in word or "/" in word or _exists(folder, word)


def _exists(folder: str, name: str) -> bool:
    return os.path.lexists(os.path.join(folder, name))


def _interprets(wanted: list[str], given: list[str], final: list[str], valued: list[str]) -> bool:
    """The interpreter's own options end at its script or module, which is then matched as a program."""
    wanted_options, wanted_rest = _own_options(wanted, final, valued)
    given_options, rest = _own_options(given, final, valued)
    if not wanted_options <= given_options or (given_options - wanted_options) & {"--help", "--version"}:
        return False
    if not wanted_rest:
        return True
    is_same_kind = given_options.intersection(final) == wanted_options.intersection(final)
    return bool(rest) and is_same_kind and plain(wanted_rest[0]) == plain(rest[0]) and matches(wanted_rest, rest)


def _own_options(words: list[str], final: list[str], valued: list[str]) -> tuple[set[str], list[str]]:
    """An option with a value is there both alone and as `name=value`. The rest starts with what is run."""
    found: set[str] = set()
    at = 0
    while at < len(words) and is_option(words[at]):
        word, at = words[at], at + 1
        if word == "--":
            break
        name, _, value = word.partition("=")
        if word[1] != "-":
            end = next((n for n in range(1, len(word)) if f"-{word[n]}" in final + valued), len(word) - 1)
            found.update(f"-{letter}" for letter in word[1:end])
            name, value = f"-{word[end]}", word[end + 1 :]
        found.add(name)
        if name in final:
            return found, [value] * bool(value) + words[at:]
        if name in valued and not value:
            value, at = "".join(words[at : at + 1]), at + 1
        found.update([f"{name}={value}"] * bool(value))
    return found, words[at:]


def _subcommands(program: str, wanted: list[str]) -> list[str]:
    if program in _FLAT or not wanted or is_option(wanted[0]):
        return []
    is_nested = len(wanted) > 1 and not is_option(wanted[1]) and (program in _NESTED or wanted[0] in _GROUPS)
    return wanted[: 1 + is_nested]


def position_of(command: list[str], subcommand: str, given: list[str]) -> int | None:
    """Where the next subcommand of `command` is, if only options and their values come before it."""
    key = " ".join(command)
    valued = options.valued_in(command) + _LEADING.get(key, "").split()
    synonyms = options.synonyms_in(command)
    wanted = plain(synonyms.get(subcommand, subcommand))
    previous = ""
    for at, word in enumerate(given):
        if previous in valued:
            word = ""
        elif plain(synonyms.get(word, word)) == wanted:
            return at
        elif word in _VERBS or not (word.startswith(("-", "+")) or _may_take_value(key, previous)):
            return None
        previous = word
    return None


def _may_take_value(command: str, word: str) -> bool:
    """Where `_LEADING` has an entry it is complete, so any other option stands alone."""
    is_switch = word in _SWITCHES or word.startswith("--no-") or "=" in word or word == "--"
    return command not in _LEADING and is_option(word) and not is_switch and (word[1] == "-" or len(word) == 2)
