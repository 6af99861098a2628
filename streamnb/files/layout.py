"""Working out a table's header and columns from its first rows."""

from collections import Counter
from collections.abc import Sequence

from streamnb.errors import InputError
from streamnb.files.classes import MAX_CLASS_LENGTH, is_class_name, is_class_word, is_flag
from streamnb.files.columns import Columns, count_known_names, is_extra_name
from streamnb.files.options import FileOptions
from streamnb.files.quoting import TableRow
from streamnb.files.source import InputFile

type FirstRows = Sequence[TableRow]  # the first rows that are not blank

ROWS_FOR_LAYOUT = 1000
_MAX_TITLE_LINES = 10


def find_layout(sample: FirstRows, file: InputFile) -> tuple[Columns, list[str] | None, int]:
    """The columns, the header's cells, and the line on which the data begins.

    Options come first, then the names in a header, then what the cells hold.
    """
    options = file.options
    start, has_header = _find_start(sample, file)
    header, body = sample[start - 1] if has_header else None, sample[start:]
    if header:
        names = [cell.strip() for cell in header.cells[: max(header.width, _usual_width(body))]]
    else:
        given = (options.text_column, options.label_column)
        numbers = [int(column) for column in given if column and column.isdecimal()]
        widest = max(len(row.cells) for row in body)
        names = [""] * max(_usual_width(body), min(max(numbers, default=0), widest))
    columns = Columns(names, file, (header or body[0]).line)
    body = [row for row in body if row.width <= len(names)] or body
    if "label" not in columns.roles and len(names) > 1:
        _infer_label(columns, body, required=file.needs_labels)
    if file.needs_labels and "label" not in columns.roles:
        raise columns.unclear("label")
    if not columns.has_content:
        _infer_text(columns, body)
    columns.finish()
    first_line = header.line + 1 if header else sample[start].line
    return columns, header.cells if header else None, first_line


def find_named_header(sample: FirstRows, options: FileOptions) -> int | None:
    """The position of the row that has the names of columns, if any is recognised."""
    best, best_names = None, 0
    for position, row in enumerate(sample[: _MAX_TITLE_LINES + 1]):
        names = count_known_names(row.cells, options)
        if _has_label(row, sample, named=names > 1):
            break
        # One familiar word may be chance, unless only narrower lines come before it.
        stands_out = all(above.filled < row.filled for above in sample[:position])
        if row.width == 1:
            stands_out = position == 0 and not class_word_columns(sample)
        if names >= max(best_names, 1) and (names > max(best_names, 1) or stands_out):
            best, best_names = position, names
    return best


def class_word_columns(sample: FirstRows) -> list[int]:
    """The columns in which most cells are words like ham, spam, 0 or 1."""
    rows = [row for row in sample if row.filled > 1]
    if len(rows) * 2 < len(sample):
        return []
    counts = Counter(
        column for row in rows for column, cell in enumerate(row.cells) if is_class_word(cell)
    )
    return [column for column, count in counts.items() if count * 2 > len(rows)]


def _find_start(sample: FirstRows, file: InputFile) -> tuple[int, bool]:
    """The position of the first row of data, and whether the one before it is a header."""
    options = file.options
    if options.header is not False and (named := find_named_header(sample, options)) is not None:
        return named + 1, True
    if _usual_width(sample) == 1:
        return (1, True) if options.header else (0, False)
    start = next(position for position, row in enumerate(sample) if row.width > 1)
    if options.header is not None:
        return start + options.header, options.header
    first = sample[start]
    if [cell for cell in first.cells if cell] == [str(n) for n in range(first.filled)]:
        return start + 1, True  # pandas numbers the columns that have no names
    if labelled := class_word_columns(sample):
        for position, row in enumerate(sample[start : start + _MAX_TITLE_LINES], start):
            cells = [row.cell(column) for column in labelled]
            is_data = any(map(is_flag, cells)) or _has_label(row, sample)
            if is_data and any(map(is_class_word, cells)):
                above = sample[position - 1] if position > start else None
                if above and not all(
                    above.cell(column).strip("-0123456789") for column in labelled
                ):
                    return start, False  # rows whose label is missing, or is another number
                return position, above is not None
    below = sample[start + 1 :]
    if any(cell and cell == row.cell(n) for n, cell in enumerate(first.cells) for row in below):
        return start, False
    raise InputError(
        f"{file.place(first.line)}: cannot tell whether this line names the columns. "
        "Pass --header or --no-header, or for one text a line, --format lines"
        + (" and --class" if file.needs_labels else "")
    )


def _has_label(row: TableRow, sample: FirstRows, *, named: bool = False) -> bool:
    """Whether a row is data. "No" can be short for "number", and "ham" can head 0 and 1."""
    for column, cell in enumerate(row.cells):
        if is_class_word(cell) and cell.strip().casefold() != "no":
            others = [other.cell(column) for other in sample if other.cells != row.cells]
            is_heading = named or any(map(is_flag, others))
            if is_flag(cell) or any(map(is_class_name, others)) or not is_heading:
                return True
    return False


def _usual_width(sample: FirstRows) -> int:
    """The least width that is common. Delimiters in unquoted text make other rows wider."""
    widths = Counter(row.width for row in sample)
    if widths[1] * 2 <= len(sample):
        del widths[1]  # titles, and rows that lack a cell
    return min((width for width, n in widths.items() if n * 5 >= max(widths.values())), default=1)


def _infer_label(columns: Columns, body: FirstRows, *, required: bool) -> None:
    free = [column for column in columns.unused if not is_extra_name(columns.names[column])]
    likely = [column for column in class_word_columns(body) if column in free]
    if any(columns.names) and len(columns.names) > 2:
        # Among many named columns, one of 0 and 1 could be about anything.
        likely = [
            column for column in likely if any(is_class_name(row.cell(column)) for row in body)
        ]
    elif not likely and required:
        likely = [column for column in free if _has_few_values(body, column)]
    if len(likely) == 1:
        columns.roles["label"] = likely[0]


def _infer_text(columns: Columns, body: FirstRows) -> None:
    likely = columns.unused
    if len(columns.names) > 2 or (likely and "id" in columns.roles):
        likely = [column for column in likely if _holds_prose(body, column)]
    if len(likely) > 1:  # a title is the text only if nothing else can be
        likely = [column for column in likely if not is_extra_name(columns.names[column])]
    if len(likely) != 1:
        raise columns.unclear("text")
    columns.roles["text"] = likely[0]


def _has_few_values(body: FirstRows, column: int) -> bool:
    values = {row.cell(column) for row in body}
    return 1 < len(values) <= len(body) / 2 and max(map(len, values)) <= MAX_CLASS_LENGTH


def _holds_prose(body: FirstRows, column: int) -> bool:
    """Whether many cells have words, as numbers, dates and ids do not."""
    cells = [row.cell(column) for row in body]
    wordy = [cell for cell in cells if " " in cell or not cell.isascii()]
    return sum(any(map(str.isalpha, cell)) for cell in wordy) * 4 > len(cells)
