"""JSON Lines: one object a line."""

import json
from collections.abc import Iterator
from typing import Any

import msgspec

from streamnb.errors import InputError
from streamnb.events import to_fields
from streamnb.files.columns import choose_columns
from streamnb.files.decoding import Lines
from streamnb.files.rows import Row, Source, Unusable, check_message, place

_MAX_SHAPES = 1000

_decode = msgspec.json.Decoder(dict[str, Any]).decode


class _Shape(msgspec.Struct):
    """The key for each role, in objects that have one list of keys."""

    text: str | None
    label: str | None
    id: str | None
    attrs: str | None
    author: str | None
    attributes: list[str]
    text_only: bool


def parse_object(line: str) -> dict[str, Any] | None:
    try:
        return _decode(line)
    except (msgspec.DecodeError, RecursionError):
        pass
    try:
        # Unlike msgspec, this reads half an emoji, and the NaN that stands for a missing value.
        value = json.loads(line.removeprefix("\ufeff"), parse_constant=lambda _: None)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def read_json_lines(source: Source, lines: Lines) -> Iterator[Row]:
    path = source.path
    shapes: dict[tuple[str, ...], _Shape] = {}
    for number, line in lines:
        row = parse_object(line)
        if row is None:
            if line.strip():
                yield path, number, Unusable("", f"{place(path, number)}: not a JSON object"), ""
            else:
                source.tally.add("blank")
            continue
        keys = tuple(row)
        if (shape := shapes.get(keys)) is None:
            if len(shapes) == _MAX_SHAPES:
                shapes.clear()
            try:
                shape = shapes[keys] = _find_shape(row, source, number)
            except InputError as error:
                if not shapes:  # the first object stands for the file
                    raise
                yield path, number, Unusable(str(row.get("id", "")), str(error)), ""
                continue
        try:
            fields, label = _read_object(row, shape)
        except ValueError as error:
            problem = f"{place(path, number)}: {error}"
            yield path, number, Unusable(str(row.get(shape.id or "id", "")), problem), ""
        else:
            yield path, number, check_message(fields, path, number), label


def _find_shape(row: dict[str, Any], source: Source, line: int) -> _Shape:
    keys, options = list(row), source.options
    where = place(source.path, line)
    columns = choose_columns(keys, options, where, needs_labels=source.needs_labels)
    columns.add_attributes(options.attr_columns)
    if not columns.has_content and any(isinstance(row[keys[n]], str) for n in columns.unused):
        raise columns.unclear("text")
    key = {role: keys[column] for role, column in columns.roles.items()}.get
    attributes = [keys[column] for column in columns.attributes]
    text_only = not (attributes or key("attrs") or key("author"))
    label = key("label") if source.needs_labels else None
    return _Shape(key("text"), label, key("id"), key("attrs"), key("author"), attributes, text_only)


def _read_object(row: dict[Any, Any], shape: _Shape) -> tuple[dict[bytes, bytes], str]:
    """The message as a stream would hold it, and its label."""
    fields = {
        b"text": _as_text(row, shape.text).encode("utf-8", "surrogatepass"),
        b"id": _as_text(row, shape.id).encode("utf-8", "surrogatepass"),
    }
    if not shape.text_only:
        attrs = {key: row[key] for key in shape.attributes} or row.get(shape.attrs)
        fields |= to_fields(attrs=attrs, author=_as_text(row, shape.author))
    return fields, _as_text(row, shape.label).strip() if shape.label else ""


def _as_text(row: dict[Any, Any], key: str | None) -> str:
    value = row.get(key)
    if isinstance(value, str):
        return value
    if isinstance(value, list | dict):
        raise ValueError(f"{key!r} must be a string or a number")
    return "" if value is None else json.dumps(value)
