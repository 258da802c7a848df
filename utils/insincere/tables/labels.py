"""Labels as people write them, to 0 and 1."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from insincere.errors import InputError, listed, quoted

MEANINGS = {
    **dict.fromkeys(["0", "false", "f", "no", "n", "sincere"], "0"),
    **dict.fromkeys(["1", "true", "t", "yes", "y", "insincere"], "1"),
}


def meaning(label: str) -> str:
    """One spelling for each label: "1" for `1.0`, ` TRUE` and `Yes`."""
    plain = re.sub(r"(?<=\d)([.,]0+)?(e\+?0+)?$", "", label.strip().casefold())
    return MEANINGS.get(plain, plain)


def parse_labels(
    cells: Sequence[str], positive: str | None, fault: Callable[[int, str], InputError]
) -> np.ndarray:
    """`fault(row, cause)` words the error for a cell that is no label."""
    meanings = {cell: meaning(cell) for cell in set(cells)}
    labels = [meanings[cell] for cell in cells]
    if "" in labels:
        raise fault(labels.index(""), "is empty; every row needs a label")
    found = [label for label, _ in Counter(labels).most_common()]
    if positive is None:
        yes, no, expected = "1", "0", "0 or 1"
        if len(found) == 2 or not {"0", "1"} & set(found):
            expected += f" (the labels are {listed(found)}: name the one to flag with --positive)"
    else:
        yes = meaning(positive)
        if yes not in found:
            raise fault(0, f"is never {quoted(positive)}; the labels are {listed(found)}")
        no = next((label for label in found if label != yes), yes)
        expected = f"{quoted(yes)} or {quoted(no)}"
    if strays := set(found) - {yes, no}:
        row = next(row for row, label in enumerate(labels) if label in strays)
        raise fault(row, f"is {quoted(cells[row])}; expected {expected}")
    if len(found) == 1:
        raise fault(0, f"is {quoted(cells[0])} here and on every row; both classes are needed")
    return np.array([label == yes for label in labels], np.int8)
