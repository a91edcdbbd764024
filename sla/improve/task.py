"""What the model tasks of `sla improve` have in common: a lenient reader of operations, and replies that are kept."""

import re
import threading
from collections.abc import Mapping

from sla.core.errors import SlaError
from sla.core.projects import Location
from sla.core.screen import clean
from sla.improve.runs import ImproveRun
from sla.llm import prompt_text
from sla.llm.runner import Reply, Runner
from sla.llm.task import Dropped, ModelTask, Operation, ResultT
from sla.proposals.ledger import slug
from sla.store.facts import shorten

MAX_OPERATIONS = 200
_MAX_DEPTH = 5
# Models often use a synonym for a key or a word in the prompt. A reply is expensive, so these are accepted too.
_KEY_SYNONYMS = {
    "summary": ("description",),
    "examples": ("example", "evidence", "quotes", "quote"),
    "findings": ("finding", "entries"),
    "change": ("id", "proposal"),
    "result": ("verdict", "outcome"),
    "benefit": ("expected_benefit",),
    "verify": ("verification",),
    "text": ("query", "rule"),
    "edits": ("edit",),
    "facts": ("fact",),
    "skills": ("skill",),
    "file": ("path",),
    "old": ("old_text", "old_string"),
    "new": ("new_text", "new_string", "replacement"),
}
_WORD_SYNONYMS = {
    "proposal": "propose",
    "merge": "same",
    "project": "repo",
    "global": "everywhere",
    "all": "everywhere",
}
_call_count_mutex = threading.Lock()


class ImproveOperation(Operation):
    """An operation, or an object inside one, whose keys and words may be synonyms of those in the prompt."""

    @property
    def name(self) -> str:
        return self.word("op")

    def get(self, key: str) -> object:
        for name in _spellings(key):
            if self.fields.get(name) is not None:
                return self.fields[name]
        return None

    def has_only(self, *keys: str) -> bool:
        return self.fields.keys() <= {name for key in keys for name in _spellings(key)}

    def items(self, key: str) -> list[object]:
        return [] if self.get(key) == "" else super().items(key)

    def text(self, key: str) -> str:
        """Returns a string, or a list of strings joined as lines. Anything else gives an empty string."""
        lines = self.strings(key)
        return prompt_text.unescape("\n".join(lines)) if lines == self.items(key) else ""

    def word(self, key: str) -> str:
        """Returns a choice from a fixed set, spelled as in the prompt."""
        word = slug(self.text(key)[:100])
        return _WORD_SYNONYMS.get(word, word)

    def sentence(self, key: str, limit: int = 500) -> str:
        """Returns a required text as one line."""
        sentence = shorten(self.text(key), limit)
        if not sentence:
            raise SlaError(f"it has no {key}")
        return sentence

    def texts(self, key: str) -> list[str]:
        return list(dict.fromkeys(text.strip() for text in self.strings(key)))

    def ids(self, key: str) -> list[str]:
        """Returns the ids in the field, without any brackets or commas around them."""
        return list(dict.fromkeys(re.findall(r"[\w-]+", " ".join(self.texts(key)))))

    def objects(self, key: str, *, string_key: str = "") -> list["ImproveOperation"]:
        """Returns a list of objects. With `string_key`, a bare string counts as an object with only that key."""
        objects = []
        for item in self.items(key):
            if string_key and isinstance(item, str):
                item = {string_key: item}
            if not isinstance(item, dict):
                raise SlaError(f"its {key} are not a list of objects")
            objects.append(ImproveOperation(item))
        return objects


def _spellings(key: str) -> tuple[str, ...]:
    return (key, *_KEY_SYNONYMS.get(key, ()))


class ImproveTask(ModelTask[ImproveOperation, ResultT]):
    """A task whose reply is kept in the run's folder under the name `step`, so a resumed run does not ask again."""

    purpose = "improve"
    operation_type = ImproveOperation

    def __init__(self, run: ImproveRun, location: Location, step: str) -> None:
        self._run = run
        self.location = location
        self.step = step

    def ask(
        self, runner: Runner, *, in_background: bool = False, environment: Mapping[str, str] | None = None
    ) -> Reply:
        profile = self.location.profile
        kept = self._run.reply(profile, self.step)
        if kept is not None:
            return Reply(kept)
        self._run.check(profile)
        try:
            reply = super().ask(runner, in_background=in_background, environment=environment)
        finally:
            with _call_count_mutex:
                self._run.calls += 1
        operations = [_redacted(entry, _MAX_DEPTH) for entry in reply.operations[:MAX_OPERATIONS]]
        self._run.keep_reply(profile, self.step, operations)
        return Reply(operations)

    def apply(self, reply: list[object]) -> list[ResultT | Dropped]:
        results = super().apply(reply)
        for result in results:
            if isinstance(result, Dropped):
                self._run.add_dropped(result.op, result.reason)
        return results


def _redacted(value: object, depth: int) -> object:
    """Removes secrets from a JSON value, and empties the containers that are nested deeper than `depth`."""
    if isinstance(value, dict):
        return {clean(key): _redacted(item, depth - 1) for key, item in value.items()} if depth else {}
    if isinstance(value, list):
        return [_redacted(item, depth - 1) for item in value[:MAX_OPERATIONS]] if depth else []
    return clean(value) if isinstance(value, str) else value
