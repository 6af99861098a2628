"""JSON objects: one a line, or all in one array."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from streamnb.errors import InputError
from streamnb.files.columns import EXTRA_ROLES, Columns
from streamnb.files.decoding import Lines
from streamnb.files.options import ALL_OTHER_COLUMNS
from streamnb.files.source import InputFile, Reading, Unusable

_MAX_SHAPES = 1000

_decode = msgspec.json.Decoder().decode
# Unlike msgspec, this reads half an emoji, and the NaN that stands for a missing value.
_decode_leniently = json.JSONDecoder(parse_constant=lambda _: None).decode
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class _Shape(NamedTuple):
    """How to read the objects that have one list of keys."""

    roles: list[tuple[bytes, str]]  # a message's field, and the key that holds it
    attributes: list[str]


def parse_json(line: str) -> object:
    """None if it is not JSON."""
    try:
        return _decode(line)
    except ValueError, RecursionError:
        with suppress(ValueError, RecursionError):
            return _decode_leniently(line.removeprefix("\ufeff"))
    return None


def read_json_lines(file: InputFile, lines: Lines) -> Iterator[Reading]:
    return _read_objects(file, ((number, parse_json(line)) for number, line in file.filled(lines)))


def read_json_array(file: InputFile, lines: Lines) -> Iterator[Reading]:
    try:
        items = _decode_leniently("".join(line for _, line in lines))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file.place()} is not one valid JSON array: {error}") from None
    file.unit = "item"
    return _read_objects(file, enumerate(items, 1))


def one_document(file: InputFile) -> InputError:
    return InputError(
        f"{file.place()} is neither an array of messages nor one message a line. "
        "Take the array out of it with jq .KEY, or put each object on a line with jq -c ."
    )


def _read_objects(file: InputFile, items: Iterable[tuple[int, object]]) -> Iterator[Reading]:
    shapes: dict[tuple[str, ...], _Shape] = {}
    for earlier, (number, item) in enumerate(items):
        if not isinstance(item, dict):
            yield file.unusable(number, "not a JSON object")
            continue
        try:
            if not (shape := shapes.get(keys := tuple(item))):
                if len(shapes) == _MAX_SHAPES:
                    shapes.clear()
                shape = shapes[keys] = _find_shape(file, number, item, is_first=not earlier)
            yield file.parse(number, _fields(file, number, item, shape))
        except InputError as error:
            if not (earlier or shapes):  # the first object's unclear keys are the file's fault
                raise
            yield number, Unusable(str(item.get("id", "")), str(error)), ""


def _find_shape(file: InputFile, number: int, item: dict[str, Any], *, is_first: bool) -> _Shape:
    # Once the first object has shown that they exist, attributes may be missing.
    wanted = () if is_first else file.options.attr_columns
    keys = list({key: None for key in wanted if key != ALL_OTHER_COLUMNS} | item)
    columns = Columns(keys, file, number)
    columns.finish()
    if not columns.has_content:
        others = [item.get(keys[column]) for column in columns.unused]
        if is_first and any(isinstance(value, list) for value in others):
            raise one_document(file)
        if any(isinstance(value, str) for value in others):
            raise columns.unclear("text")
    if not file.needs_labels:
        columns.roles.pop("label", None)
    roles = [(role.encode(), keys[column]) for role, column in columns.roles.items()]
    return _Shape(roles, [keys[column] for column in columns.attributes])


def _fields(file: InputFile, line: int, item: dict[str, Any], shape: _Shape) -> dict[bytes, bytes]:
    fields = {}
    for field, key in shape.roles:
        value = item.get(key)
        if not isinstance(value, str):
            is_nested = isinstance(value, list | dict) and field != b"attrs"
            if value is None or (is_nested and field.decode() in EXTRA_ROLES):
                continue  # nothing, or something else of that name
            if is_nested:
                raise InputError(f"{file.place(line)}: {key!r} must be a string or a number")
            value = _encode(value)
        fields[field] = value.encode("utf-8", "surrogatepass")
    if shape.attributes:
        attrs = _encode({key: item.get(key) for key in shape.attributes})
        fields[b"attrs"] = attrs.encode("utf-8", "surrogatepass")
    return fields
