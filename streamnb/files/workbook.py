"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator

from python_calamine import CalamineError, CalamineWorkbook

from streamnb.errors import InputError
from streamnb.files.layout import ROWS_FOR_LAYOUT, class_word_columns, find_named_header
from streamnb.files.quoting import TableRow
from streamnb.files.source import InputFile, Reading, unreadable
from streamnb.files.table import read_table


def read_workbook(file: InputFile) -> Iterator[Reading]:
    sheets = _load_sheets(file)
    samples = {
        name: sample
        for name, rows in sheets.items()
        if (sample := [row for row in rows[:ROWS_FOR_LAYOUT] if row.filled])
    }
    wanted = file.options.sheet
    if wanted is None:
        chosen = [
            name
            for name, sample in samples.items()
            if find_named_header(sample, file.options) is not None or class_word_columns(sample)
        ] or list(samples)
    else:
        chosen = [name for name in samples if name.casefold() == wanted.casefold()]
    if len(chosen) == 1:
        file.unit = "row"
        file.tally.counts["other sheet left unread"] += len(samples) - 1
        yield from read_table(file, samples[chosen[0]], sheets[chosen[0]])
    elif samples:
        names = ", ".join(map(repr, samples))
        raise InputError(f"{file.place()} has the sheets {names}: choose one with --sheet")


def _load_sheets(file: InputFile) -> dict[str, list[TableRow]]:
    try:
        with file.path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            grids = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
                for name in book.sheet_names
            }
    except OSError as error:
        raise unreadable(file.path, error) from None
    except CalamineError as error:
        raise InputError(
            f"cannot read {file.place()} as a workbook ({error}): save it again without a "
            "password, or pass --format csv if it is text"
        ) from None
    return {
        name: [
            TableRow(number, list(map(_as_text, cells)))
            for number, cells in enumerate(grid, 1)
            if any(cell != "" for cell in cells)
        ]
        for name, grid in grids.items()
    }


def _as_text(cell: object) -> str:
    """A workbook holds every number as a float. One too long to be exact keeps its exponent."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
