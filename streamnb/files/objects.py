"""JSON objects: one a line, or all in one array."""

import json
from collections.abc import Iterator
from typing import Annotated, Any

import msgspec

from streamnb.errors import InputError
from streamnb.events import MAX_NAME_BYTES, MAX_TEXT_BYTES, Message, parse_time
from streamnb.files.columns import EXTRA_ROLES, Columns
from streamnb.files.decoding import Lines
from streamnb.files.options import ALL_OTHER_COLUMNS
from streamnb.files.source import InputFile, Reading, Unusable

_MAX_SHAPES = 1000

_Name = Annotated[str, msgspec.Meta(max_length=MAX_NAME_BYTES // 4)]


class _Usual(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """The commonest object, read in one step. At 4 bytes a character it is within the limits."""

    text: Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_TEXT_BYTES // 4)]
    id: _Name | int = ""
    label: str = ""
    author: _Name = ""
    time: _Name = ""


_decode_usual = msgspec.json.Decoder(_Usual).decode
_decode_object = msgspec.json.Decoder(dict[str, Any]).decode
# Unlike msgspec, this reads half an emoji, and the NaN that stands for a missing value.
_decode_leniently = json.JSONDecoder(parse_constant=lambda _: None).decode
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def parse_object(line: str) -> dict[str, Any] | None:
    for decode in (_decode_object, _decode_leniently):
        try:
            value = decode(line.removeprefix("\ufeff"))
        except ValueError, RecursionError:
            continue
        return value if isinstance(value, dict) else None
    return None


def read_json_lines(file: InputFile, lines: Lines) -> Iterator[Reading]:
    options, objects = file.options, _ObjectReader(file)
    usual_keys = not (options.chosen_columns or options.attr_columns)
    for number, line in lines:
        try:
            usual = _decode_usual(line) if usual_keys else None
        except msgspec.DecodeError:
            usual = None
        if usual:
            message = Message(usual.text, None, str(usual.id), usual.author)
            if usual.time:
                message.time = parse_time(usual.time)
            yield number, message, usual.label.strip()
        elif line.strip():
            yield objects.read(number, parse_object(line))
        else:
            file.tally.add("blank")
        objects.is_first = False


def read_json_array(file: InputFile, lines: Lines) -> Iterator[Reading]:
    try:
        items = _decode_leniently("".join(line for _, line in lines))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file.place()} is not one valid JSON array: {error}") from None
    file.unit, objects = "item", _ObjectReader(file)
    for number, item in enumerate(items, 1):
        yield objects.read(number, item)
        objects.is_first = False


class _ObjectReader:
    def __init__(self, file: InputFile) -> None:
        self._file = file
        # For objects with one list of keys: each role's field and key, and the attributes' keys.
        self._shapes: dict[tuple[str, ...], tuple[list[tuple[bytes, str]], list[str]]] = {}
        self.is_first = True

    def read(self, number: int, item: object) -> Reading:
        if not isinstance(item, dict):
            return self._file.unusable(number, "not a JSON object")
        try:
            return self._file.parse(number, self._fields(number, item))
        except InputError as error:
            if self.is_first and not self._shapes:  # keys that are unclear are the file's fault
                raise
            return number, Unusable(str(item.get("id", "")), str(error)), ""

    def _fields(self, number: int, item: dict[str, Any]) -> dict[bytes, bytes]:
        roles, attributes = self._shapes.get(tuple(item)) or self._find_shape(number, item)
        fields = {}
        for field, key in roles:
            value = item.get(key)
            if not isinstance(value, str):
                if value is None:
                    continue
                if isinstance(value, list | dict) and field != b"attrs":
                    if field.decode() in EXTRA_ROLES:
                        continue  # something else of that name
                    where = self._file.place(number)
                    raise InputError(f"{where}: {key!r} must be a string or a number")
                value = _encode(value)
            fields[field] = value.encode("utf-8", "surrogatepass")
        if attributes:
            attrs = _encode({key: item.get(key) for key in attributes})
            fields[b"attrs"] = attrs.encode("utf-8", "surrogatepass")
        return fields

    def _find_shape(
        self, number: int, item: dict[str, Any]
    ) -> tuple[list[tuple[bytes, str]], list[str]]:
        # Once the first object has shown that they exist, attributes may be missing.
        wanted = self._file.options.attr_columns if self._shapes else ()
        keys = list({key: None for key in wanted if key != ALL_OTHER_COLUMNS} | item)
        columns = Columns(keys, self._file, number)
        columns.finish()
        if not columns.has_content:
            others = [item.get(keys[column]) for column in columns.unused]
            if self.is_first and any(isinstance(value, list) for value in others):
                raise one_document(self._file)
            if any(isinstance(value, str) for value in others):
                raise columns.unclear("text")
        if not self._file.needs_labels:
            columns.roles.pop("label", None)
        if len(self._shapes) == _MAX_SHAPES:
            self._shapes.clear()
        roles = [(role.encode(), keys[column]) for role, column in columns.roles.items()]
        self._shapes[tuple(item)] = roles, [keys[column] for column in columns.attributes]
        return self._shapes[tuple(item)]


def one_document(file: InputFile) -> InputError:
    return InputError(
        f"{file.place()} is neither an array of messages nor one message a line. "
        "Take the array out of it with jq .KEY, or put each object on a line with jq -c ."
    )
