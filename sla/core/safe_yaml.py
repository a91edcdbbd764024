"""Runs PyYAML on text that anyone may have written. Whatever is wrong with it is a `yaml.YAMLError`."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import yaml

MAX_DEPTH = 100
# A few lines of aliases can stand for billions of values.
MAX_ALIASED = 100_000
QUICK: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def run(function: Callable[..., Any], text: str, loader: Any = QUICK) -> Any:
    try:
        _check_size(text)
        return function(text, Loader=loader)
    except (ValueError, LookupError, AttributeError, TypeError, OverflowError, RecursionError) as error:
        # PyYAML lets these out for a value such as `2026-13-45` or `!!bool maybe`.
        raise yaml.YAMLError(f"a value is not of the kind that it looks like ({error})") from error


@lru_cache(maxsize=4)
def _check_size(text: str) -> None:
    """From the parser's events, since building deeply nested data overflows the C stack."""
    values, aliased, sizes = 0, 0, dict[str | None, int]()
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, Loader=QUICK):
        values += 1
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = values - start
        elif isinstance(event, yaml.AliasEvent):
            values, aliased = values + sizes.get(event.anchor, 0), aliased + sizes.get(event.anchor, 0)
        if len(opened) > MAX_DEPTH or aliased > MAX_ALIASED:
            problem = "nested too deeply" if len(opened) > MAX_DEPTH else f"aliases give over {MAX_ALIASED:,} values"
            mark: Any = event.start_mark  # The C parser has a class of its own for it.
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=mark)
