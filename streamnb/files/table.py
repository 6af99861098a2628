"""From a table's rows to messages."""

from collections.abc import Iterable, Iterator

import msgspec

from streamnb.errors import InputError
from streamnb.files.columns import EXTRA_ROLES, Columns
from streamnb.files.decoding import with_line_feeds
from streamnb.files.layout import FirstRows, find_layout
from streamnb.files.quoting import Quoting, TableRow
from streamnb.files.source import InputFile, Reading
from streamnb.files.writing import unescape

_decode_scalar = msgspec.json.Decoder(bool | int | float).decode


def read_table(
    file: InputFile, sample: FirstRows, rows: Iterable[TableRow], delimiter: str = ""
) -> Iterator[Reading]:
    columns, header_cells, first_line = find_layout(sample, file)
    roles = [(role.encode(), column) for role, column in columns.roles.items()]
    attributes = [(columns.names[n] or str(n + 1), n) for n in columns.attributes]
    numeric = [name for name, column in attributes if _holds_numbers(sample, column)]
    width, tidy = len(columns.names), unescape if file.is_export else str.strip
    for row in rows:
        line, cells, quoting = row
        if not "".join(cells).strip():
            file.count("blank")
            continue
        if line < first_line or cells == header_cells:
            file.count("header" if cells == header_cells else "title")
            continue
        if quoting is not Quoting.REGULAR and not file.is_export:
            _count_quoting(file, row)
            cells[:] = map(with_line_feeds, cells)
        if len(cells) != width and not (cells := _fit_cells(file, row, columns, delimiter)):
            yield file.unusable(line, f"{width} cells are expected, and this has {len(row.cells)}")
            continue
        fields = {field: tidy(cells[column]).encode() for field, column in roles}
        if attributes:
            attrs = {name: _typed(cells[column].strip()) for name, column in attributes}
            if any(isinstance(attrs[name], str) for name in numeric):
                file.count("with words among an attribute's numbers", line)
            fields[b"attrs"] = msgspec.json.encode(attrs)
        yield file.parse(line, fields)


def _count_quoting(file: InputFile, row: TableRow) -> None:
    if row.quoting is Quoting.DOUBTFUL:
        raise InputError(
            f"{file.place(row.line)}: a quote here encloses lines that look like rows. "
            "Pass --quotes if they are one text, or --no-quotes if they are rows"
        )
    outcome = "with a stray quote" if row.quoting is Quoting.STRAY else "of several lines"
    file.count(outcome, row.line)


def _fit_cells(file: InputFile, row: TableRow, columns: Columns, delimiter: str) -> list[str]:
    """One cell for each column, from a row that has more or fewer. Empty if that is not safe."""
    cells, width, text = row.cells, len(columns.names), columns.roles.get("text")
    if len(cells) < width:
        needed = [column for role, column in columns.roles.items() if role not in EXTRA_ROLES]
        has_all = max(needed + columns.attributes) < len(cells)
        return cells + [""] * (width - len(cells)) if has_all else []
    if (surplus := row.width - width) <= 0:
        return cells
    if not delimiter or text is None or not (text == width - 1 or width == 2):
        return []
    file.count("with a split text rejoined", row.line)
    end = text + surplus + 1
    return [*cells[:text], delimiter.join(cells[text:end]), *cells[end:]]


def _holds_numbers(sample: FirstRows, column: int) -> bool:
    kinds = [type(_typed(cell)) for row in sample if (cell := row.cell(column))]
    return kinds.count(int) + kinds.count(float) > len(kinds) / 2


def _typed(cell: str) -> str | bool | int | float | None:
    """The value that the cell would have in JSON. An empty one is missing."""
    try:
        value: bool | int | float = _decode_scalar(cell.lower())
    except msgspec.DecodeError:
        return cell or None
    return value
