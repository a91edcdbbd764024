"""Follows the programs that only start another one, such as `sudo`, `xargs` and `bash -c`."""

from __future__ import annotations

from sla.runtime import shell
from sla.runtime.shell import Command
from sla.runtime.shellwords import Unparsable

# How many programs may start one another, as in `sudo env bash -c`. Each reads the rest of the command again.
MAX_DEPTH = 20
_TOO_DEEP = "it is nested too deeply"
_SHELLS = ("bash", "sh", "zsh", "dash", "ksh", "ash")
# For each: its options that take a value, and those with which it starts nothing.
WRAPPERS = {
    "builtin": ("", ""),
    "busybox": ("", ""),
    "caffeinate": ("-t -w", ""),
    "chronic": ("", ""),
    "chrt": ("", "-p -m"),
    "command": ("", "-v -V"),
    "doas": ("-u -C", "-C -L"),
    "env": ("-u -C -P -S --unset --chdir --split-string", ""),
    "exec": ("-a", ""),
    "flock": ("-w -E --timeout --wait --conflict-exit-code", ""),
    "ionice": ("-c -n --class --classdata", "-p"),
    "nice": ("-n --adjustment", ""),
    "nohup": ("", ""),
    "setsid": ("", ""),
    "stdbuf": ("-i -o -e --input --output --error", ""),
    "strace": ("-e -o -p -s -u -E -P", ""),
    "sudo": (
        "-u -g -h -p -C -D -R -T -U -r -t --user --group --host --prompt --chdir --chroot --role --type",
        "-l -e -v -V --list --edit --validate",
    ),
    "taskset": ("", "-p"),
    "time": ("-f -o --format --output", ""),
    "timeout": ("-k -s --kill-after --signal", ""),
    "unbuffer": ("", ""),
    "watch": ("-n -q --interval --equexit", "-h -v"),
    "xargs": ("-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars", ""),
}
# These take one operand before the command: a priority, a lock file, a set of processors or a duration.
_WITH_OPERAND = ("chrt", "flock", "taskset", "timeout")
# These give the word after `-c` to a shell, wherever among their arguments it stands.
_WITH_SCRIPT = ("flock", "runuser", "script", "su")
# What is printed is followed back through this many `cat`s, `tee`s and blocks.
MAX_PIPED = 20


def name_of(word: str) -> str:
    return word.replace("\\", "/").rpartition("/")[2].removesuffix(".exe").removesuffix(".cmd")


def run_by(script: str, folder: str = "") -> tuple[list[Command], list[str]]:
    """The commands that the script may run, and why any part of it could not be parsed."""
    found: list[Command] = []
    problems = []
    scripts = [(script, folder, 0)]
    while scripts:
        script, folder, depth = scripts.pop()
        try:
            waiting = [(command, depth) for command in dict.fromkeys(shell.parse(script, folder))]
        except Unparsable as error:
            problems.append(str(error))
            # A shell runs the lines before the one that it cannot parse.
            waiting = [(command, depth) for command in dict.fromkeys(shell.before_error(script, folder))]
        except RecursionError:
            problems.append(_TOO_DEEP)
            continue
        for command, depth in waiting:
            found.append(command)
            if depth > MAX_DEPTH:
                problems.append(_TOO_DEEP)
            elif command.words:
                scripts += [(text, command.folder, depth + 1) for text in _scripts(command)]
                waiting += [(_started_by(command, words), depth + 1) for words in _wrapped(command.words) if words]
    return found, problems


def _started_by(wrapper: Command, words: list[str]) -> Command:
    command = Command(words, wrapper.folder)
    command.inputs, command.outputs = wrapper.inputs, wrapper.outputs
    command.appended, command.fed_by = wrapper.appended, wrapper.fed_by
    return command


def split_options(words: list[str], valued: list[str]) -> tuple[dict[str, str], list[str]]:
    """The leading options with their values, and the words after them."""
    options: dict[str, str] = {}
    at = 0
    while at < len(words) and words[at].startswith("-"):
        word, at = words[at], at + 1
        if word == "--":
            break
        name, has_value, value = word.partition("=")
        if not word.startswith("--"):
            end = next((n for n, letter in enumerate(word) if n and f"-{letter}" in valued), len(word) - 1)
            options |= {f"-{letter}": "" for letter in word[1:end]}
            name, value = f"-{word[end]}", word[end + 1 :]
            has_value = value
        if name in valued and not has_value:
            value, at = "".join(words[at : at + 1]), at + 1
        options[name] = value
    return options, words[at:]


def _wrapped(words: list[str]) -> list[list[str]]:
    name = name_of(words[0])
    if name == "find":
        return _executed(words)
    if name not in WRAPPERS:
        return []
    valued, idle = WRAPPERS[name]
    options, rest = split_options(words[1:], valued.split())
    if options.keys() & {*idle.split(), "--help", "--version"}:
        return []
    if name == "env":
        rest = [*(options.get("-S") or options.get("--split-string", "")).split(), *rest]
    rest = rest[next((n for n, word in enumerate(rest) if not shell.is_assignment(word)), len(rest)) :]
    if name == "watch" and not options.keys() & {"-x", "--exec"}:
        return [["sh", "-c", " ".join(rest)]]
    return [rest[1:] if name in _WITH_OPERAND else rest]


def _executed(words: list[str]) -> list[list[str]]:
    """The commands that `find` runs."""
    found: list[list[str]] = []
    is_inside = False
    for word in words:
        if is_inside and word not in (";", "+"):
            found[-1].append(word)
        elif is_inside := word in ("-exec", "-execdir", "-ok", "-okdir"):
            found.append([])
    return found


def _scripts(command: Command) -> list[str]:
    name, *arguments = command.words
    if name == "eval":
        return [" ".join(arguments)]
    if name == "trap":
        options, rest = split_options(arguments, [])
        return rest[:1] if len(rest) > 1 and not options else []
    if name_of(name) in _WITH_SCRIPT:
        return _after_command_option(name_of(name), arguments)
    if name_of(name) not in _SHELLS:
        return []
    arguments = ["-" + word[1:] if word in ("+e", "+u", "+x", "+o", "+O") else word for word in arguments]
    options, rest = split_options(arguments, ["-o", "-O", "--rcfile", "--init-file"])
    if "-n" in options:
        return []
    if "-c" in options:
        return rest[:1]
    if rest and "-s" not in options:
        return []
    return command.inputs or [printed_by(command.fed_by)]


def _after_command_option(name: str, arguments: list[str]) -> list[str]:
    if name == "flock":
        # Only the word after the lock file can be its own `-c`.
        arguments = split_options(arguments, WRAPPERS[name][0].split())[1][1:3]
    for at, word in enumerate(arguments):
        if word in ("-c", "-lc", "-qc", "--command"):
            return arguments[at + 1 : at + 2]
    return []


def printed_by(commands: list[Command]) -> str:
    """As far as the script shows it. A filter such as `grep` may drop any of its input, so that is not followed."""
    texts, waiting, seen, steps = [], list(commands), set(commands), 0
    for each in waiting:
        name, arguments = name_of("".join(each.words[:1])), each.words[1:]
        if name == "echo":
            texts.append(_echoed(arguments))
        elif name == "printf":
            texts.append(_formatted(arguments))
        elif name in ("cat", "tee") or not each.words:
            texts += each.inputs if each.words else []
            sources = [source for source in each.fed_by if source not in seen] if steps < MAX_PIPED else []
            waiting += sources
            seen.update(sources)
            steps += 1
    return "\n".join(texts)


def _echoed(arguments: list[str]) -> str:
    if not arguments or arguments[0] not in ("-n", "-e", "-E", "-ne", "-en"):
        return " ".join(arguments)
    text = " ".join(arguments[1:])
    return text.replace("\\n", "\n") if "e" in arguments[0] else text


def _formatted(arguments: list[str]) -> str:
    """What `printf` prints. It uses its format again while there are values left."""
    if arguments[:1] == ["--"]:
        arguments = arguments[1:]
    if not arguments:
        return ""
    first, *pieces = arguments[0].replace("\\n", "\n").split("%s")
    values = arguments[1:]
    if not pieces:
        return " ".join([first, *values])
    parts = []
    for start in range(0, max(len(values), 1), len(pieces)):
        parts.append(first)
        for at, piece in enumerate(pieces, start):
            parts += [*values[at : at + 1], piece]
    return "".join(parts)
