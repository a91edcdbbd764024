"""Converts between plain JSON values and typed Python values, following their type hints.

| Type | JSON |
|---|---|
| `str`, `int`, `float`, `bool`, `None`, `Literal`, `Any` | Itself. A `float` may be a whole number. |
| `bytes` | A string, with surrogate escapes for bytes that are not UTF-8 |
| `list`, `set`, `tuple`, `NamedTuple` | An array. A set is written sorted. |
| `dict[str, T]` | An object |
| `TypedDict` | An object. Unknown keys are kept. |
| A dataclass | An object. An unknown key is an error, unless the class sets `ignore_unknown_keys = True`. |
| A union | The first member that fits |

A dataclass can check more in `__post_init__`, by raising ValueError.
"""

import dataclasses
import json
import typing
from collections.abc import Callable
from functools import cache, partial
from types import NoneType, UnionType
from typing import Any, TypeVar

T = TypeVar("T")
Converter = Callable[[Any], Any]

_SCALARS: dict[object, set[type]] = {str: {str}, int: {int}, float: {int, float}, bool: {bool}, NoneType: {NoneType}}
_NAMES = {str: "a string", int: "a whole number", float: "a number", bool: "true or false", NoneType: "null"}


class ShapeError(ValueError):
    """A JSON value is not of the expected type. `keys` lead to it from the top."""

    def __init__(self, problem: str, *keys: object) -> None:
        self.problem = problem
        self.keys = keys

    def __str__(self) -> str:
        location = ".".join(map(str, self.keys))
        return f"{location or 'its content'} {self.problem}"


def stored_as(key: str) -> dict[str, Any]:
    """Metadata for a dataclass field whose key in JSON differs from its name."""
    return {"key": key}


def converted_by(read: Converter, write: Converter) -> dict[str, Any]:
    """Metadata for a dataclass field whose JSON form does not follow from its type."""
    return {"read": read, "write": write}


def from_json(kind: type[T] | UnionType, value: object) -> T:
    """Raises ValueError if the value is not of this type. The result may share lists and dicts with the value."""
    hint: Any = kind
    result: T = _reader(hint)(value)
    return result


def valid_entries(kind: Any, stored: dict[str, Any]) -> dict[str, Any]:
    """Leaves out the entries that do not fit a dict, TypedDict or dataclass of this type."""
    valid = {}
    for key, value in stored.items():
        if typing.get_origin(kind) is dict:
            read = _reader(typing.get_args(kind)[1])
        else:
            read = _field_readers(kind).get(key, _unchanged)
        try:
            read(value)
        except ValueError:
            continue
        valid[key] = value
    return valid


def to_json(value: Any) -> Any:
    return json.loads(json.dumps(value, default=json_default))


def json_default(value: Any) -> Any:
    """The `default` for `json.dumps`: converts bytes, a set or a dataclass, but not the values inside it."""
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, set):
        return sorted(value)
    stored = {}
    for field in dataclasses.fields(value):
        write = field.metadata.get("write", _unchanged)
        stored[_key(field)] = write(getattr(value, field.name))
    return stored


def _key(field: "dataclasses.Field[Any]") -> str:
    return str(field.metadata.get("key", field.name))


@cache
def _reader(kind: Any) -> Converter:
    """Builds the function that checks and converts one type, so that its hints are inspected only once."""
    origin = typing.get_origin(kind)
    arguments = typing.get_args(kind)
    if kind is Any:
        return _unchanged
    if kind in _SCALARS:
        return partial(_read_scalar, kind)
    if kind is bytes:
        return _read_bytes
    if origin is typing.Literal:
        return partial(_read_literal, arguments)
    if origin in (UnionType, typing.Union):
        return partial(_read_union, [_reader(member) for member in arguments])
    if origin is list:
        return partial(_read_list, arguments[0])
    if origin is set:
        return lambda value: set(_read_list(arguments[0], value))
    if origin is dict:
        return partial(_read_dict, arguments[1])
    if origin is tuple:
        return lambda value: tuple(_read_positions(arguments, len(arguments), value))
    if typing.is_typeddict(kind):
        return partial(_read_typed_dict, kind)
    if dataclasses.is_dataclass(kind):
        return _dataclass_reader(kind)
    if hasattr(kind, "_field_defaults"):
        return _named_tuple_reader(kind)
    raise TypeError(f"{kind} has no JSON form")


@cache
def _field_readers(kind: Any) -> dict[str, Converter]:
    """The reader for each stored key of a TypedDict or dataclass."""
    hints = typing.get_type_hints(kind)
    if typing.is_typeddict(kind):
        return {key: _reader(hint) for key, hint in hints.items()}
    return {_key(field): field.metadata.get("read") or _reader(hints[field.name]) for field in dataclasses.fields(kind)}


def _read_at(key: object, read: Converter, value: Any) -> Any:
    try:
        return read(value)
    except ShapeError as error:
        raise ShapeError(error.problem, key, *error.keys) from None


def _unchanged(value: Any) -> Any:
    return value


def _read_scalar(kind: type, value: Any) -> Any:
    if type(value) not in _SCALARS[kind]:
        raise ShapeError(f"is not {_NAMES[kind]}")
    return value


def _read_bytes(value: Any) -> bytes:
    text: str = _read_scalar(str, value)
    return text.encode(errors="surrogateescape")


def _read_literal(choices: tuple[object, ...], value: Any) -> Any:
    if value not in choices:
        raise ShapeError(f"is not one of {', '.join(map(str, choices))}")
    return value


def _read_union(readers: list[Converter], value: Any) -> Any:
    errors = []
    for read in readers:
        try:
            return read(value)
        except ValueError as error:
            errors.append(error)
    raise errors[0]


def _need_no_conversion(kind: Any, items: Any) -> bool:
    """A shortcut for long lists and dicts of scalars, which saves a call for each item."""
    return kind is Any or (kind in _SCALARS and _SCALARS[kind].issuperset(map(type, items)))


def _read_list(item_kind: Any, value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise ShapeError("is not a list")
    if _need_no_conversion(item_kind, value):
        return value
    read = _reader(item_kind)
    return [_read_at(index, read, item) for index, item in enumerate(value)]


def _read_dict(item_kind: Any, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ShapeError("is not an object")
    if _need_no_conversion(item_kind, value.values()):
        return value
    read = _reader(item_kind)
    return {key: _read_at(key, read, item) for key, item in value.items()}


def _read_positions(kinds: tuple[Any, ...], required: int, value: Any) -> list[Any]:
    if not isinstance(value, list) or not required <= len(value) <= len(kinds):
        raise ShapeError(f"is not a list of {len(kinds)} values")
    items = []
    for index, item in enumerate(value):
        if type(item) is not kinds[index]:
            item = _read_at(index, _reader(kinds[index]), item)
        items.append(item)
    return items


def _named_tuple_reader(kind: Any) -> Converter:
    kinds = tuple(typing.get_type_hints(kind).values())
    required = len(kinds) - len(kind._field_defaults)
    return lambda value: kind(*_read_positions(kinds, required, value))


def _check_object(value: Any, required: frozenset[str]) -> None:
    if not isinstance(value, dict):
        raise ShapeError("is not an object")
    if not value.keys() >= required:
        raise ShapeError("is missing", min(required - value.keys()))


def _read_typed_dict(kind: Any, value: Any) -> dict[str, Any]:
    _check_object(value, kind.__required_keys__)
    readers = _field_readers(kind)
    return {key: _read_at(key, readers.get(key, _unchanged), item) for key, item in value.items()}


def _dataclass_reader(kind: Any) -> Converter:
    fields = dataclasses.fields(kind)
    readers = _field_readers(kind)
    names = {_key(field): field.name for field in fields}
    required = frozenset(_key(field) for field in fields if _has_no_default(field))
    ignore_unknown_keys = getattr(kind, "ignore_unknown_keys", False)

    def read(value: Any) -> Any:
        _check_object(value, required)
        arguments = {}
        for key, item in value.items():
            if key in readers:
                arguments[names[key]] = _read_at(key, readers[key], item)
            elif not ignore_unknown_keys:
                raise ShapeError("is an unknown key", key)
        return kind(**arguments)

    return read


def _has_no_default(field: "dataclasses.Field[Any]") -> bool:
    return field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING
