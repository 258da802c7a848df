"""Open a table of any format as a header and numbered rows of text."""

import io
import json
import sys
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, TypeAlias

import pandas as pd

from insincere.errors import InputError, listed, quoted
from insincere.storage.archives import Source, check_expansion, only_source
from insincere.tables.delimited import (
    HEADER_WITHIN,
    Likeness,
    Row,
    delimited_rows,
    likeliest_header,
)

TableSource: TypeAlias = Path | pd.DataFrame

STANDARD_INPUT = Path("-")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
SUFFIXES = (".csv", ".tsv", ".parquet", ".xlsx", *JSON_SUFFIXES)
LONGEST_LINE = 10_000_000  # characters
ENCODING_HINT = "name its encoding, as in --encoding cp1252 or --encoding utf-16"


@dataclass(frozen=True)
class Table:
    name: str
    unit: str  # what its row numbers count
    header: list[str]
    rows: Iterator[Row]

    def fault(self, number: int, cause: str) -> InputError:
        return InputError(f"{self.name}, {self.unit} {number}: {cause}.")

    def full_rows(self) -> Iterator[Row]:
        """Rows that hold something, each checked to line up with the header."""
        width = max(index for index, name in enumerate(self.header) if name) + 1
        for number, cells in self.rows:
            lone_question = len(cells) == width == 1  # kept even when empty
            if not lone_question and not any(map(str.strip, cells)):
                continue
            if len(cells) < width or (len(cells) > width and any(map(str.strip, cells[width:]))):
                hint = "; a text that holds the separator needs quotes" if len(cells) > width else ""
                raise self.fault(number, f"{len(cells)} cells, but the header names {width}{hint}")
            yield number, cells


def open_table(
    table: TableSource, encoding: str | None, likeness: Likeness, bare_tabs: bool = False
) -> Table:
    if isinstance(table, pd.DataFrame):
        name, unit = "the data frame", "row"
        rows = _numbered(table.columns, table.itertuples(index=False, name=None))
    elif table == STANDARD_INPUT:
        name, unit = "standard input", "line"
        rows = delimited_rows(name, text_lines(None, encoding), likeness, bare_tabs)
    else:
        source = only_source(table)
        name, unit = source.name, "row" if source.suffix in (".parquet", ".xlsx") else "line"
        rows = _file_rows(source, encoding, likeness, bare_tabs)
    _, header = next(rows, (0, []))
    if not any(cell.strip() for cell in header):
        raise InputError(f"{name} is empty.")
    return Table(name, unit, [cell.strip() for cell in header], rows)


def as_text(value: Any) -> str:
    """A typed cell as a CSV file would hold it."""
    if isinstance(value, bytes):
        value = value.decode()
    if isinstance(value, str):  # JSON can hold half an emoji, which no encoding can write
        return value if value.isascii() else value.encode(errors="replace").decode()
    if pd.isna(value) is True:
        return ""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _file_rows(source: Source, encoding: str | None, likeness: Likeness, bare_tabs: bool) -> Iterator[Row]:
    if source.suffix in JSON_SUFFIXES:
        return _json_rows(source, encoding)
    if source.suffix in (".parquet", ".xlsx"):
        return _binary_rows(source, likeness)
    if source.suffix in (".xls", ".ods", ".numbers"):
        raise InputError(f"{source.name} is in a format that is not read; save it as xlsx or CSV.")
    return delimited_rows(source.name, text_lines(source, encoding), likeness, bare_tabs)


def _numbered(header: Iterable[Any], records: Iterable[Iterable[Any]]) -> Iterator[Row]:
    for number, record in enumerate(chain([header], records)):
        yield number, [as_text(value) for value in record]


def text_lines(source: Source | None, encoding: str | None) -> Iterator[str]:
    name = source.name if source else "standard input"
    with source.open() if source else nullcontext(sys.stdin.buffer) as stream:
        try:
            text = io.TextIOWrapper(stream, encoding or "utf-8", newline="")
            for number, line in enumerate(iter(partial(text.readline, LONGEST_LINE), ""), 1):
                if number == 1 and "\0" in line:
                    raise UnicodeError
                if len(line) == LONGEST_LINE:
                    limit = f"the limit of {LONGEST_LINE:,} characters"
                    raise InputError(f"{name}, line {number} is longer than {limit}.")
                yield line.removeprefix("\ufeff") if number == 1 else line
        except UnicodeError as error:
            raise InputError(f"{name} is not {encoding or 'UTF-8'} text; {ENCODING_HINT}.") from error
        except LookupError as error:
            raise InputError(f"encoding {quoted(encoding)} is unknown; {ENCODING_HINT}.") from error


def _json_rows(source: Source, encoding: str | None) -> Iterator[Row]:
    decode = json.JSONDecoder(parse_int=str, parse_float=str).decode  # ids keep their digits

    def records() -> Iterator[tuple[int, dict[str, Any]]]:
        for number, line in enumerate(text_lines(source, encoding), 1):
            try:
                record = decode(line.strip() or "{}")
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                raise InputError(f"{source.name}, line {number}: expected one JSON object a line.")
            if record:
                yield number, record

    header = list(dict.fromkeys(key for _, record in records() for key in record))
    yield 0, header
    for number, record in records():
        yield number, [as_text(record.get(key)) for key in header]


def _binary_rows(source: Source, likeness: Likeness) -> Iterator[Row]:
    with source.open() as stream:
        file = stream if stream.seekable() else io.BytesIO(stream.read())
        try:
            if source.suffix == ".parquet":
                yield from _parquet_rows(source, file)
            else:
                yield from _sheet_rows(source, file, likeness)
        except InputError:
            raise
        except Exception as error:  # either library has a dozen ways to say "damaged"
            raise InputError(f"{source.name} is not a sound {source.suffix[1:]} file.") from error


def _parquet_rows(source: Source, file: IO[bytes]) -> Iterator[Row]:
    import pyarrow.parquet

    table = pyarrow.parquet.ParquetFile(file)
    size = sum(table.metadata.row_group(n).total_byte_size for n in range(table.num_row_groups))
    check_expansion(source.name, source.path.stat().st_size, size)
    batches = (zip(*batch.to_pydict().values(), strict=True) for batch in table.iter_batches(1024))
    return _numbered(table.schema_arrow.names, chain.from_iterable(batches))


def _sheet_rows(source: Source, file: IO[bytes], likeness: Likeness) -> Iterator[Row]:
    import openpyxl

    size = sum(entry.file_size for entry in zipfile.ZipFile(file).infolist())
    check_expansion(source.name, source.path.stat().st_size, size)
    # A text such as "=1+1" may be stored as a formula with no result, so both views are needed.
    books = [openpyxl.load_workbook(file, read_only=True, data_only=view) for view in (True, False)]

    def rows(title: str) -> Iterator[Row]:
        for book in books:
            book[title].reset_dimensions()  # some writers state them wrongly
        for number, views in enumerate(zip(*(book[title].values for book in books), strict=True), 1):
            pairs = zip(*views, strict=True)
            yield number, [as_text(typed if result is None else result) for result, typed in pairs]

    openings = {
        sheet.title: [cells for _, cells in islice(rows(sheet.title), HEADER_WITHIN)] or [[]]
        for sheet in books[0].worksheets
    }
    ranks = {
        title: (max(map(likeness, opening)), any(map(any, opening))) for title, opening in openings.items()
    }
    titles = [title for title, rank in ranks.items() if rank == max(ranks.values())]
    if len(titles) > 1 and ranks[titles[0]][1]:
        raise InputError(f"{source.name}: the table could be on {listed(titles)}; keep one sheet.")
    start = likeliest_header(openings[titles[0]], likeness)
    width = len(openings[titles[0]][start])
    for number, cells in islice(rows(titles[0]), start, None):
        yield number, (cells + [""] * width)[:width]  # notes beside a table are no part of it
