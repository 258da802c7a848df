"""Rows of CSV and TSV files, each with the line on which it starts."""

import csv
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice

from insincere.errors import InputError

Row = tuple[int, list[str]]
Likeness = Callable[[list[str]], int]

SEPARATORS = ",\t;|"
HEADER_WITHIN = 50  # rows
LONGEST_CELL = 100_000  # characters


def delimited_rows(
    name: str, lines: Iterator[str], likeness: Likeness, bare_tabs: bool = False
) -> Iterator[Row]:
    """The header, then the rows below it. Each line may be a title, so each is judged alone.

    With `bare_tabs`, a quote in a TSV file is text, unless the header shows that cells are quoted.
    """
    opening = list(islice(lines, HEADER_WITHIN))
    if not opening:
        return
    guesses = [
        (start, separator, _cells(line, separator))
        for start, line in enumerate(opening)
        for separator in SEPARATORS
    ]
    start, separator, header = guesses[likeliest_header([cells for *_, cells in guesses], likeness)]
    bare = bare_tabs and separator == "\t" and '"' not in opening[start]
    reader = csv.reader(
        chain(opening[start:], lines),
        delimiter=separator,
        quoting=csv.QUOTE_NONE if bare else csv.QUOTE_MINIMAL,
        strict=True,
        skipinitialspace=len(header) > 1 and all(cell.startswith(" ") for cell in header[1:]),
    )
    line = start + 1
    try:
        for cells in reader:
            yield line, cells
            line = start + reader.line_num + 1
    except csv.Error as error:
        cause = (
            f"a cell is longer than the limit of {LONGEST_CELL:,} characters, or its quote is unclosed"
            if "field limit" in str(error)
            else 'a quote is unclosed or stray; quote the whole cell, and write "" for a quote in it'
        )
        raise InputError(f"{name}, line {line}: {cause}.") from error


def likeliest_header(rows: list[list[str]], likeness: Likeness) -> int:
    """The first row that names the most columns. Several cells beat one, which may be a title."""
    ranks = [(likeness(cells), min(2, sum(bool(cell.strip()) for cell in cells))) for cells in rows]
    return ranks.index(max(ranks))


def _cells(line: str, separator: str) -> list[str]:
    with suppress(csv.Error):
        return next(csv.reader([line], delimiter=separator), [])
    return []
