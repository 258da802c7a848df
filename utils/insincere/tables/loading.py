"""A whole table as a `Dataset`."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from insincere.errors import InputError, quoted
from insincere.progress import say
from insincere.tables.columns import plain_name
from insincere.tables.dataset import Dataset
from insincere.tables.formats import TableSource
from insincere.tables.label_column import LabelColumn, read_labels
from insincere.tables.label_schema import LabelSchema
from insincere.tables.labels import NUMBER, plain_label
from insincere.tables.options import TableOptions
from insincere.tables.reader import NOTHING_REMEMBERED, Origin, Remembered, TableReader

REVIEWS = {"accept", "reject", "ignore"}  # an annotation tool's `answer` to the label that it proposed


@dataclass(frozen=True)
class Roles:
    """The names of the columns that say how to use each row."""

    weight: str | None = None
    group: str | None = None
    fold: str | None = None
    breakdown: str | None = None  # its cells are returned as they are


NO_ROLES = Roles()


@dataclass(frozen=True)
class Loaded:
    """A whole table, with the meaning of its labels if they were read."""

    dataset: Dataset
    schema: LabelSchema | None
    origin: Origin
    breakdown: list[str] | None = None

    def labelled_rows(self) -> Dataset:
        """Says how many it skips."""
        labelled = self.dataset.is_labelled
        if labelled.all():
            return self.dataset
        say(f"Skipped {np.sum(~labelled):,} rows of {self.origin.file} that have no label.")
        return self.dataset.take(labelled)


def read_dataset(
    source: TableSource,
    options: TableOptions,
    *,
    labelled: bool | None,
    remembered: Remembered = NOTHING_REMEMBERED,
    schema: LabelSchema | None = None,
    roles: Roles = NO_ROLES,
    to_train: bool = False,
    unique_ids: bool = False,
) -> Loaded:
    """Read a whole table.

    Args:
        source: A file, `-` for standard input, or a data frame.
        options: The user's choices.
        labelled: Whether to read labels, in which case the table needs rows. With None, if it has any.
        remembered: The column names of a model's training table.
        schema: That model's labels, which then say what this table's mean.
        roles: Other columns to read.
        to_train: Whether the rows add to an earlier table's, so may all have one label, or a new class.
        unique_ids: Whether to refuse an empty or repeated id.

    Returns:
        The rows and their origin; if labels were read, with `schema` or else the table's own.

    Raises:
        InputError: If the table is faulty or ambiguous.
    """
    given = {role: name for role, name in vars(roles).items() if name}
    reader = TableReader(
        source, options, remembered, labelled=labelled, schema=schema, others=[*given.values()]
    )
    table, labels = reader.table, reader.columns.labels
    names = [plain_name(name) for name in table.header]
    review = names.index("answer") if labels and "answer" in names else None
    positions = [*labels, *reader.columns.others, *([] if review is None else [review])]
    # Tuples of strings, which the garbage collector skips: it would walk growing lists again and again.
    parts: list[list[tuple[str, ...]]] = [[()] * (2 + len(positions))]
    numbers = array("q")
    for chunk in reader:
        parts.append([tuple(chunk.ids), tuple(chunk.texts), *(tuple(chunk.column(n)) for n in positions)])
        numbers.extend(chunk.numbers)
    ids, texts, *columns = (_joined(part) for part in zip(*parts, strict=True))
    cells = dict(zip(positions, columns, strict=True))
    if unique_ids:
        _check_ids(reader, ids, numbers)
    if labels and not texts:
        raise InputError(f"{table.name} has a header but no rows.")
    if review is not None and review not in labels:
        _check_reviews(reader, cells[review], numbers)
    targets = None
    if labels:
        label_columns = [LabelColumn(table, label, cells[label], numbers) for label in labels]
        schema, targets = read_labels(label_columns, options.positive, schema, to_train)
    dataset = Dataset.of(texts, targets, ids)
    places = dict(zip(given, reader.columns.others, strict=True))
    breakdown = cells[places.pop("breakdown")] if roles.breakdown else None
    for role, position in places.items():
        dataset = _with_role(dataset, role, cells[position], reader, numbers, table.header[position])
    return Loaded(dataset, schema if labels else None, reader.origin, breakdown)


def _with_role(
    rows: Dataset, role: str, cells: list[str], reader: TableReader, numbers: Sequence[int], name: str
) -> Dataset:
    def check(sound: Iterable[object], expected: str) -> None:
        if (faulty := np.flatnonzero(~np.fromiter(sound, bool) & rows.is_labelled)).size:
            raise reader.table.fault(numbers[faulty[0]], f"{name} is {quoted(cells[faulty[0]])}; {expected}")

    if role == "group":
        return rows.grouped_by([cell.strip() for cell in cells])
    plain = list(map({cell: plain_label(cell) for cell in set(cells)}.__getitem__, cells))
    if role == "fold":
        check(plain, "expected the name or number of the row's fold")
        folds, groups = np.array(plain), np.where(rows.is_labelled, rows.groups, 0)
        _, firsts, of_row = np.unique(groups, return_index=True, return_inverse=True)
        check(
            (folds == folds[firsts][of_row]) | (rows.groups == rows.hashes),
            "its group is in another fold too",
        )
        return replace(rows, folds=folds)
    weights = np.array([float(cell) if NUMBER.fullmatch(cell) else np.nan for cell in plain])
    check(weights >= 0, "expected a weight of 0 or more")
    return replace(rows, weights=weights)


def _joined(parts: Iterable[tuple[str, ...]]) -> list[str]:
    return list(chain.from_iterable(parts))


def _check_ids(reader: TableReader, ids: list[str], numbers: Sequence[int]) -> None:
    name, seen = reader.origin.id_column or "the id", set()
    for id_, number in zip(ids, numbers, strict=True):
        if not id_.strip():
            raise reader.table.fault(number, f"{name} is empty")
        if id_ in seen:
            raise reader.table.fault(number, f"{name} {quoted(id_)} is repeated; ids must be distinct")
        seen.add(id_)


def _check_reviews(reader: TableReader, cells: list[str], numbers: Sequence[int]) -> None:
    reviews = [cell.strip().lower() for cell in cells]
    if set(reviews) <= {*REVIEWS, ""} and (doubts := set(reviews) - {"accept", ""}):
        row = min(map(reviews.index, doubts))
        raise reader.table.fault(
            numbers[row],
            f"answer is {quoted(cells[row])}, so this row's label was not confirmed. Keep only the rows "
            'whose answer is "accept"; or, if every row proposes the same label, learn the answer itself '
            "with --label-column answer --positive accept",
        )
