"""Finding what separates the cells of a table that is text."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice, tee

from streamnb.files.columns import count_known_names
from streamnb.files.decoding import Lines
from streamnb.files.layout import ROWS_FOR_LAYOUT, FirstRows, class_word_columns, find_named_header
from streamnb.files.quoting import Quoting, split_rows
from streamnb.files.source import InputFile, Reading
from streamnb.files.table import read_table

_DELIMITERS = "\t,;|"
_ROWS_FOR_DELIMITER = 100


class DelimitedText:
    """Looks ahead in `lines` to see how they are split, without using any up."""

    def __init__(self, file: InputFile, lines: Lines) -> None:
        self._file = file
        self._quotes = file.options.quotes
        (self.lines,) = tee(lines, 1)
        given = file.options.delimiter or ("\t" if file.options.format == "tsv" else None)
        self._delimiter = given or max(_DELIMITERS, key=self._fit)

    @property
    def is_evidently_a_table(self) -> bool:
        sample = self._sample(self._delimiter, _ROWS_FOR_DELIMITER)
        split = [row for row in sample if len(row.cells) > 1]
        if (header := find_named_header(sample, self._file.options)) is not None:
            return sample[header].width > 1 and len(split) >= 0.9 * (len(sample) - header)
        all_tabbed = self._delimiter == "\t" and all(row.filled > 1 for row in sample)
        return len(sample) > 1 and (all_tabbed or bool(class_word_columns(sample)))

    def read(self) -> Iterator[Reading]:
        sample = self._sample(self._delimiter, ROWS_FOR_LAYOUT)
        seen = {row.quoting for row in sample}
        only_strays = Quoting.STRAY in seen and Quoting.MULTILINE not in seen
        if self._delimiter == "\t" and self._quotes is None and only_strays:
            self._quotes = False  # so a text that happens to be all in quotes keeps them too
            sample = self._sample(self._delimiter, ROWS_FOR_LAYOUT)
        if sample:
            rows = split_rows(self.lines, self._delimiter, self._quotes)
            yield from read_table(self._file, sample, rows, self._delimiter)

    def _sample(self, delimiter: str, size: int) -> FirstRows:
        (ahead,) = tee(self.lines, 1)
        rows = split_rows(ahead, delimiter, self._quotes)
        return list(islice((row for row in rows if row.filled), size))

    def _fit(self, delimiter: str) -> tuple[int, int, bool, float, bool]:
        """Ranks delimiters: by the clearest, earliest header, then labels, then even rows."""
        sample, options = self._sample(delimiter, _ROWS_FOR_DELIMITER), self._file.options
        position = find_named_header(sample, options)
        header = sample[position] if position is not None and sample[position].width > 1 else None
        widths = Counter(len(row.cells) for row in sample if len(row.cells) > 1)
        regularity = max(widths.values(), default=0) / max(len(sample), 1)
        return (
            min(count_known_names(header.cells, options), 2) if header else 0,
            -header.line if header else 0,
            bool(class_word_columns(sample)),
            regularity if regularity > 0.5 else 0,
            delimiter == ("," if self._file.path.suffix.lower() == ".csv" else "\t"),
        )
