"""What the user says about a file. Whatever is left unsaid is worked out from the file."""

from collections.abc import Mapping
from dataclasses import dataclass

FORMATS = ("jsonl", "csv", "tsv", "lines")
ALL_OTHER_COLUMNS = "*"


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    format: str | None = None
    encoding: str = "UTF-8"
    sheet: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    quotes: bool | None = None
    # A column is given by its name, or by its number from 1.
    text_column: str | None = None
    label_column: str | None = None
    id_column: str | None = None
    attr_columns: tuple[str, ...] = ()
    ids: bool = True
    label_map: Mapping[str, str] = frozendict()  # from the file's label to a class
    file_classes: tuple[str, ...] = ()  # one for all of the paths, or one for each
    skip_bad_rows: bool = False

    @property
    def chosen_columns(self) -> dict[str, str]:
        chosen = {"text": self.text_column, "label": self.label_column, "id": self.id_column}
        return {role: column for role, column in chosen.items() if column is not None}
