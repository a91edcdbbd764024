"""Checks that what was read from a state file has the shape that sla writes."""

from typing import Any


def fits(value: object, shape: Any) -> bool:
    """A shape is a type or a union of types, `[shape]` for a list, or a dict for an object.

    `{str: shape}` stands for any keys. Any other dict names the keys that must be there.
    """
    if isinstance(shape, list):
        return isinstance(value, list) and _all_fit(value, shape[0])
    if not isinstance(shape, dict):
        return isinstance(value, shape)
    if not isinstance(value, dict):
        return False
    if str in shape:
        return _all_fit(list(value.values()), shape[str])
    return all(key in value and fits(value[key], inner) for key, inner in shape.items())


def _all_fit(items: list[Any], shape: Any) -> bool:
    # The hook checks long lists of texts, and this way costs it no call for each.
    if shape is str:
        return set(map(type, items)) <= {str}
    return all(fits(item, shape) for item in items)


def fitting(stored: dict[str, Any], shape: Any) -> dict[str, Any]:
    """The entries whose values have this shape, so that one damaged entry costs the others nothing."""
    return {key: value for key, value in stored.items() if fits(value, shape)}
