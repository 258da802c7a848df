"""Time reading and `insincere predict` as a table grows, each in a new process.

    python benchmarks/large_tables.py MODEL TABLE 130000 1300000 13000000

The rows are drawn from TABLE, each with a made-up word so that no cache of texts can help.
"""

import argparse
import csv
import random
import tempfile
from pathlib import Path

from timing import cost, insincere

from insincere.settings import Reading
from insincere.tables.questions import read_questions

READ = """
import sys, pathlib
from insincere.settings import Reading
from insincere.tables.questions import read_questions
read_questions(pathlib.Path(sys.argv[1]), Reading(), labelled=True)
"""


def write_table(path: Path, texts: list[str], rows: int) -> None:
    rng = random.Random(0)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["qid", "question_text", "target"])
        writer.writerows(
            (f"{row:020x}", f"w{rng.getrandbits(19):x} {rng.choice(texts)}", row % 2) for row in range(rows)
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("table", type=Path)
    parser.add_argument("sizes", type=int, nargs="+")
    arguments = parser.parse_args()
    texts = read_questions(arguments.table, Reading(), labelled=False).texts
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for rows in arguments.sizes:
            write_table(path, texts, rows)
            reading = cost("-c", READ, path)
            predicting = insincere("predict", arguments.model, path)
            pace = f"{rows / predicting.seconds:,.0f} rows a second"
            print(f"{rows:,} rows: reading {reading}; predict {predicting}, {pace}", flush=True)


if __name__ == "__main__":
    main()
