"""Reads one word of a shell script, with its quotes and expansions. `shell.py` has the grammar around it."""

# Stands in a word for whatever only running the script could tell.
UNKNOWN = "\0"
ENDS_WORD = frozenset(" \t\n;&|()<>")
_SPECIAL = ENDS_WORD | frozenset("\\'\"$`")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}


class Unparsable(Exception):
    """The message holds none of the script's words, so it can be logged."""


class WordReader:
    """A word can hold a whole script, so the grammar supplies the four methods that are left open here."""

    def __init__(self, text: str) -> None:
        self.text, self.at = text, 0

    def skip_blanks(self, *, lines_too: bool = False) -> None:
        raise NotImplementedError

    def subshell(self) -> None:
        raise NotImplementedError

    def backquoted(self, script: str) -> None:
        raise NotImplementedError

    def arithmetic(self) -> bool:
        raise NotImplementedError

    def peek(self, ahead: int = 0) -> str:
        return self.text[self.at + ahead : self.at + ahead + 1]

    def take(self, *choices: str) -> str:
        for choice in choices:
            if self.text.startswith(choice, self.at):
                self.at += len(choice)
                return choice
        return ""

    def until(self, mark: str) -> str:
        """The text before the mark, or all that is left. The mark itself stays."""
        start, end = self.at, self.text.find(mark, self.at)
        self.at = len(self.text) if end < 0 else end
        return self.text[start : self.at]

    def word(self) -> str:
        """Without its quotes. The commands in its substitutions are noted on the way."""
        parts, text = [], self.text
        while True:
            start = end = self.at
            while end < len(text) and text[end] not in _SPECIAL:
                end += 1
            parts.append(text[start:end])
            self.at = end
            if self.take("<(", ">("):
                self.subshell()
                parts.append(UNKNOWN)
            elif self.peek() == "(" and parts[-1].endswith(tuple("=?*+@!")):
                self.take("(")
                self.enclosed("(", ")", has_comments=parts[-1].endswith("="))  # An array, or an extended glob.
                parts.append(UNKNOWN)
            elif not self.peek() or self.peek() in ENDS_WORD:
                return "".join(parts)
            else:
                parts.append(self.piece())

    def piece(self) -> str:
        """One character, or the whole quote or expansion that it starts."""
        if self.take("$'"):
            return self.escaped("'", _ESCAPES)
        if self.take('$"', '"'):
            return self.quoted('"')
        if self.take("'"):
            text = self.until("'")
            if not self.take("'"):
                raise Unparsable("a quote is never closed")
            return text
        if self.peek() in ("$", "`"):
            return self.expansion()
        if self.take("\\\n"):
            return ""
        self.take("\\")
        self.at += 1
        return self.text[self.at - 1 : self.at]

    def escaped(self, closer: str, escapes: dict[str, str]) -> str:
        parts = []
        while not self.take(closer):
            if not self.peek():
                raise Unparsable("a quote is never closed")
            pair = self.text[self.at : self.at + 1 + (self.peek() == "\\")]
            parts.append(escapes.get(pair[1:], pair))
            self.at += len(pair)
        return "".join(parts)

    def quoted(self, closer: str) -> str:
        """Inside double quotes, or with no closer, a here-document."""
        parts = []
        while (character := self.peek()) != closer:
            if not character:
                raise Unparsable("a quote is never closed")
            if character in "$`":
                parts.append(self.expansion(in_quotes=bool(closer)))
                continue
            if character == "\\" and self.peek(1) and self.peek(1) in f"$`\\\n{closer}":
                self.at += 1
                character = self.peek().strip("\n")
            parts.append(character)
            self.at += 1
        self.take(closer)
        return "".join(parts)

    def expansion(self, *, in_quotes: bool = False) -> str:
        if self.take("`"):
            self.backquoted(self.escaped("`", {each: each for each in "`$\\" + '"' * in_quotes}))
            return UNKNOWN
        self.take("$")
        if self.take("{"):
            self.enclosed("", "}", in_quotes=in_quotes)
        elif self.peek() == "(":
            if not self.arithmetic():
                self.take("(")
                self.subshell()
        elif self.peek().isidentifier():
            while self.peek().isalnum() or self.peek() == "_":
                self.at += 1
        elif not self.take(*"@*#?$!-0123456789"):
            return "$"
        return UNKNOWN

    def enclosed(self, opener: str, closer: str, *, has_comments: bool = False, in_quotes: bool = False) -> None:
        while not self.take(closer):
            if not self.peek():
                raise Unparsable(f"`{closer}` is missing")
            if has_comments and self.peek() in " \t\n":
                self.skip_blanks(lines_too=True)
            elif opener and self.take(opener):
                self.enclosed(opener, closer)
            elif not (in_quotes and self.take("'")):
                self.piece()
