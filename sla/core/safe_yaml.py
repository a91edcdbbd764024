"""Runs PyYAML on untrusted text, with limits on its size. Every problem is raised as a `yaml.YAMLError`."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import yaml

MAX_DEPTH = 100
# A few lines of aliases can stand for billions of values.
MAX_ALIASED = 100_000
QUICK: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def run(function: Callable[..., Any], text: str, loader: Any = QUICK) -> Any:
    """Call `yaml.load` or `yaml.compose` on the text, after checking that the result will be of a sane size."""
    try:
        _check_size(text)
        return function(text, Loader=loader)
    except (ValueError, LookupError, AttributeError, TypeError, OverflowError, RecursionError) as error:
        # PyYAML raises these for a value such as `2026-13-45` or `!!bool maybe`.
        raise yaml.YAMLError(f"a value is not of the kind that it looks like ({error})") from error


@lru_cache(maxsize=4)
def _check_size(text: str) -> None:
    """Measure the data from the parser's events, because building deeply nested data would overflow the C stack."""
    values = 0
    aliased_values = 0
    size_of_anchor: dict[str | None, int] = {}
    open_collections: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, Loader=QUICK):
        values += 1
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, values))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_collections.pop()
            size_of_anchor[anchor] = values - start
        elif isinstance(event, yaml.AliasEvent):
            size = size_of_anchor.get(event.anchor, 0)
            values += size
            aliased_values += size
        mark: Any = event.start_mark  # The C parser has its own class for marks.
        if len(open_collections) > MAX_DEPTH:
            raise yaml.MarkedYAMLError(problem="nested too deeply", problem_mark=mark)
        if aliased_values > MAX_ALIASED:
            raise yaml.MarkedYAMLError(problem=f"aliases give over {MAX_ALIASED:,} values", problem_mark=mark)
