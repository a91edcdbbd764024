"""Builds the SQL that decides which facts count when several scopes have one with the same id or name.

In these conditions `f` is the row of the fact in question, and `o` is that of another fact which might hide it.
"""

import os
from collections.abc import Sequence

from sla.store import shared_copies
from sla.store.scopes import Scope


def keys_of(scopes: Sequence[Scope]) -> str:
    """The keys of these scopes, as an SQL list."""
    return ", ".join(f"'{scope.key}'" for scope in scopes)


def is_hidden_copy(scopes: Sequence[Scope], row: str) -> str:
    """The condition that the row is the private copy of a shared fact, and hidden by the team's version."""
    narrowest = scopes[0]
    if not (narrowest.team and os.path.isdir(narrowest.team.root)):
        return "0"
    private = keys_of([narrowest, narrowest.archive])
    return f"({row}.scope IN ({private}) AND {shared_copies.sql(row, narrowest.team)})"


def is_listed(scopes: Sequence[Scope]) -> str:
    """The condition that a fact is in one of these scopes, and no narrower one has a fact with its id."""
    conditions = []
    for position, scope in enumerate(scopes):
        conditions.append(f"scope = '{scope.key}' AND {_is_not_overridden(scopes, position, by_name=False)}")
    return " OR ".join(conditions)


def select_loaded(scopes: Sequence[Scope], columns: str, where: str, *, by_row: bool) -> str:
    """A query for the facts that agents get. `by_row` is for a `where` that names rows, which no index helps with."""
    table = "facts f NOT INDEXED" if by_row else "facts f"
    selects = []
    for position, scope in enumerate(scopes):
        if position == 0:
            is_visible = f"NOT {is_hidden_copy(scopes, 'f')}"
        else:
            is_visible = _is_not_overridden(scopes, position, by_name=True)
        conditions = f"scope = '{scope.key}' AND score IS NOT NULL AND ({where}) AND {is_visible}"
        selects.append(f"SELECT {columns} FROM {table} WHERE {conditions}")
    return " UNION ALL ".join(selects)


def _is_not_overridden(scopes: Sequence[Scope], position: int, *, by_name: bool) -> str:
    """The condition that no narrower scope has a fact with the same id or, with `by_name`, the same name."""
    if position == 0:
        return "1"
    team = scopes[0].team
    is_narrower = f"o.scope IN ({keys_of(scopes[:position])})"
    if scopes[position] is team:
        is_narrower += f" AND NOT {is_hidden_copy(scopes, 'o')}"

    matches = ["o.id = f.id"]
    if by_name:
        same_name = "o.name = f.name AND NOT f.pinned"
        if team:
            # A name is easy to guess, and a cloned repository must not turn the user's guard off.
            same_name += f" AND (f.guards IS NULL OR o.scope != '{team.key}')"
        matches.append(same_name)
    return " AND ".join(f"NOT EXISTS (SELECT 1 FROM facts o WHERE {match} AND {is_narrower})" for match in matches)
