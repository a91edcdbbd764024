"""Finds the simple commands in a shell script, by bash's grammar. It runs nothing and expands nothing."""

from __future__ import annotations

import os

from sla.runtime.shellwords import ENDS_WORD, UNKNOWN, Unparsable, WordReader

_REDIRECTS = ("&>>", "<<<", "<<-", "&>", ">>", ">|", ">&", "<<", "<&", "<>", ">", "<")
_BLOCKS = {"if": "fi", "while": "done", "until": "done", "{": "}"}
_JOINERS = ("then", "elif", "else", "do", "!", "coproc")
# No system opens a longer path.
_LONGEST_PATH = 4_096


class Command:
    """`outputs` are the files that it is redirected to, `inputs` its here-documents, `folder` where `cd` has led.

    `appended` are the outputs that keep what they hold, and `fed_by` the commands that print into this one. The
    redirections of a block are a command with no words, which the block feeds.
    """

    def __init__(self, words: list[str], folder: str) -> None:
        self.words = words
        self.folder = folder
        self.outputs: list[str] = []
        self.inputs: list[str] = []
        self.appended: list[str] = []
        self.fed_by: list[Command] = []
        # Whether what it prints goes to a redirection, and whether to a pipe or a substitution.
        self.is_redirected = self.is_captured = False


def parse(text: str, folder: str = "") -> list[Command]:
    """Every branch counts, since nothing says which one is taken. A function counts where it is called."""
    parser = _Parser(text, folder, [])
    parser.script("")
    return parser.commands


def before_error(text: str, folder: str) -> list[Command]:
    """The commands on the whole lines before the first that cannot be parsed."""
    parser = _Parser(text, folder, [])
    try:
        parser.script("")
    except (Unparsable, RecursionError):
        return parser.commands[: parser.complete]
    return parser.commands


def is_assignment(word: str) -> bool:
    name, equals, _ = word.partition("=")
    return bool(equals) and name.removesuffix("+").partition("[")[0].isidentifier()


def _capture(commands: list[Command]) -> list[Command]:
    """Takes what they print, and returns those whose output nothing had taken yet."""
    free = [each for each in commands if not each.is_captured]
    for each in free:
        each.is_captured = True
    return [each for each in free if not each.is_redirected]


class _Parser(WordReader):
    def __init__(self, text: str, folder: str, commands: list[Command]) -> None:
        super().__init__(text)
        self.folder, self.commands = folder, commands
        # How many of the commands are on lines that have been read to their end, outside any block.
        self.complete = 0
        self.functions: dict[str, list[Command]] = {}
        # Where a `((` proved to be no arithmetic. Trying again would double the time with each level.
        self.subshells: set[int] = set()
        # Here-documents whose bodies start on the next line: the command, the end mark, `<<-`, and if it expands.
        self.awaited: list[tuple[Command, str, bool, bool]] = []

    def skip_blanks(self, *, lines_too: bool = False) -> None:
        while True:
            if self.peek() == "#":
                self.until("\n")
            elif lines_too and self.take("\n"):
                self.here_documents()
            elif not self.take(" ", "\t", "\\\n"):
                return

    def bare_word(self) -> str:
        """What may be a keyword. It is not taken."""
        end = self.at
        while end < min(len(self.text), self.at + 9) and self.text[end] not in ENDS_WORD:
            end += 1
        return self.text[self.at : end]

    def script(self, closer: str) -> None:
        """Up to and with the closer. A branch of a `case` ends at `;;`, or before `esac`."""
        last: list[Command] = []
        piped: list[Command] = []
        while True:
            self.skip_blanks()
            if not closer and self.peek() == "\n":
                self.complete = len(self.commands)
            self.skip_blanks(lines_too=True)
            if not self.peek():
                if closer:
                    raise Unparsable(f"`{closer}` is missing")
                return
            word = ")" if self.peek() == ")" else self.bare_word()
            if closer == "esac" and (word == closer or self.take(";;&", ";;", ";&")):
                return
            if word and word == closer:
                self.take(word)
                return
            if word in (")", "}", "fi", "done", "esac"):
                raise Unparsable(f"`{word}` closes nothing")
            if self.take("||") or (not self.text.startswith("&>", self.at) and self.take(";", "&")):
                continue
            if self.take("|"):
                piped = _capture(last)
            else:
                last, piped = self.stage(piped), []

    def stage(self, piped: list[Command]) -> list[Command]:
        """One command of a pipeline, or one block with its redirections."""
        first = len(self.commands)
        self.command()
        found = self.commands[first:]
        if piped and (reader := next((each for each in found if not each.is_captured), None)):
            reader.fed_by = reader.fed_by or piped
        if found and self.peek() != "\n":
            self.skip_blanks()
            if self.text.startswith((">", "&>", "1>", "2>"), self.at):
                self.simple()
                self.commands[-1].fed_by = _capture(found)
                return self.commands[-1:]
        return found

    def subshell(self) -> None:
        folder = self.folder
        self.script(")")
        self.folder = folder

    def command(self) -> None:
        word = self.bare_word()
        if self.peek() == "(":
            if not self.arithmetic():
                self.take("(")
                self.subshell()
        elif word in _BLOCKS:
            self.take(word)
            self.script(_BLOCKS[word])
        elif word in _JOINERS:
            self.take(word)
        elif word in ("for", "select"):
            self.loop()
        elif word == "case":
            self.case()
        elif word == "[[":
            self.test()
        elif word == "function":
            self.next_word()
            self.function(self.next_word())
        elif not (word == "time" and self.timed_block()):
            self.simple()

    def timed_block(self) -> bool:
        """`time` before a simple command is left to `programs`, as the program of that name is."""
        start = self.at
        self.take("time -p ", "time")
        self.skip_blanks()
        if self.peek() == "(" or self.bare_word() in (*_BLOCKS, "for", "case", "[[", "!", "time"):
            return True
        self.at = start
        return False

    def next_word(self) -> str:
        self.skip_blanks(lines_too=True)
        start, word = self.at, self.word()
        if self.at == start:
            raise Unparsable("a word is missing")
        return word

    def loop(self) -> None:
        self.next_word()
        self.skip_blanks()
        if not self.arithmetic():
            self.next_word()
            self.skip_blanks(lines_too=True)
            has_list = self.bare_word() == "in"
            while has_list and self.peek() not in ("", ";", "\n"):
                self.next_word()
                self.skip_blanks()
        self.script("done")

    def case(self) -> None:
        for _ in ("case", "the subject", "in"):
            self.next_word()
        while True:
            self.skip_blanks(lines_too=True)
            if self.bare_word() == "esac":
                self.take("esac")
                return
            while not self.take(")"):
                self.take("(", "|")
                self.next_word()
                self.skip_blanks()
            self.script("esac")

    def test(self) -> None:
        while self.bare_word() != "]]":
            if self.peek(1) == "(" or not self.take("<", ">"):
                _ = self.take(*"&|();") or self.next_word()
            self.skip_blanks(lines_too=True)
        self.take("]]")

    def function(self, name: str) -> None:
        self.skip_blanks()
        self.take("()", "( )")
        self.skip_blanks(lines_too=True)
        first, folder = len(self.commands), self.folder
        self.command()
        self.functions[name], self.folder = list(dict.fromkeys(self.commands[first:])), folder
        del self.commands[first:]

    def simple(self) -> None:
        command, first, descriptor = Command([], self.folder), len(self.commands), ""
        while self.peek() not in ("", "\n", ";", "|", ")") and (self.peek() != "&" or self.peek(1) == ">"):
            if self.peek() == "(":
                if len(command.words) != 1 or not self.text.startswith(("()", "( )"), self.at):
                    raise Unparsable("`(` is out of place")
                self.function(command.words[0])
                return
            if self.redirect(command, descriptor):
                descriptor = ""
            else:
                start, word = self.at, self.word()
                written = self.text[start : self.at]
                descriptor = written if written.isdigit() and self.peek() in ("<", ">") else ""
                if not descriptor and (command.words or not is_assignment(written)):
                    command.words.append(word)
            self.skip_blanks()
        if len(self.commands) > first:
            _capture(self.commands[first:])
        self.commands.append(command)
        if command.words:
            self.commands += self.functions.get(command.words[0], [])
            if command.words[0] in ("cd", "pushd", "popd"):
                target = command.words[-1] if len(command.words) > 1 and command.words[-1] != "-" else UNKNOWN
                self.folder = os.path.join(self.folder, os.path.expanduser(target) if UNKNOWN not in target else target)
                self.folder = self.folder if len(self.folder) <= _LONGEST_PATH else UNKNOWN

    def redirect(self, command: Command, descriptor: str) -> bool:
        if self.peek() not in "<>&" or self.peek(1) == "(" or not (operator := self.take(*_REDIRECTS)):
            return False
        self.skip_blanks()
        start, target = self.at, self.word()
        written = self.text[start : self.at]
        if not written:
            raise Unparsable("a redirection has no target")
        if operator in ("<<", "<<-"):
            self.awaited.append((command, target, operator == "<<-", written == target))
        elif operator == "<<<":
            command.inputs.append(target)
        elif ">" in operator and not (operator == ">&" and (target.isdigit() or target == "-")):
            command.outputs.append(target)
            command.appended += [target] * (">>" in operator)
        command.is_redirected |= "<" not in operator and descriptor in ("", "1")
        return True

    def here_documents(self) -> None:
        awaited, self.awaited = self.awaited, []
        for command, mark, is_indented, expands in awaited:
            lines = []
            while self.peek():
                line = self.until("\n").lstrip("\t" * is_indented)
                self.take("\n")
                if line == mark:
                    break
                lines.append(line + "\n")
            body = "".join(lines)
            command.inputs.append(self.inner(body).quoted("") if expands else body)

    def inner(self, text: str) -> _Parser:
        parser = _Parser(text, self.folder, self.commands)
        parser.functions = self.functions
        return parser

    def backquoted(self, script: str) -> None:
        self.inner(script).script("")

    def arithmetic(self) -> bool:
        """`((` may also open two subshells, which only the way that it closes tells."""
        start, known = self.at, len(self.commands)
        if start not in self.subshells and self.take("(("):
            self.enclosed("(", ")")
            if self.take(")"):
                return True
        self.at = start
        self.subshells.add(start)
        del self.commands[known:]
        return False
